package conformance

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"image"
	"image/png"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A capability is something that a provider may declare, and a request for it.
type capability struct {
	declared func(seam.Capabilities) bool
	request  seam.Request
}

const (
	personaText = "You are a lighthouse keeper."
	madeUpModel = "conformance-model"
	verdict     = `{"verdict":"good"}`
)

var (
	persona = &capability{func(c seam.Capabilities) bool { return c.Persona }, seam.Request{Persona: personaText}}
	model   = &capability{func(c seam.Capabilities) bool { return c.Model }, seam.Request{Model: madeUpModel}}
	effort  = &capability{func(c seam.Capabilities) bool { return c.Effort }, seam.Request{Effort: "low"}}
	images  = &capability{func(c seam.Capabilities) bool { return c.Images },
		seam.Request{Images: []seam.Image{{MediaType: "image/png", Data: picture()}}}}
	modelProvider = &capability{func(c seam.Capabilities) bool { return c.ModelProvider },
		seam.Request{ModelProvider: scratch.OtherCodexProvider}}
	maxOutputTokens = &capability{func(c seam.Capabilities) bool { return c.MaxOutputTokens }, seam.Request{MaxOutputTokens: 4321}}
	depthLimit      = &capability{func(c seam.Capabilities) bool { return c.DepthLimit }, seam.Request{MaxDepth: new(1)}}
	outputSchema    = &capability{func(c seam.Capabilities) bool { return c.OutputSchema }, seam.Request{Schema: json.RawMessage(
		`{"type":"object","properties":{"verdict":{"enum":["good","bad"],"type":"string"}},"required":["verdict"],"additionalProperties":false}`)}}
)

var capabilityChecks = []check{
	reachesModel("persona", "A reviewer without its persona is just another coder.", persona,
		func(r *scripted.Request) bool { return strings.Contains(r.System, personaText) }),
	{name: "model", group: capabilityGroup, needs: model, run: checkModel,
		why: "The choice of model decides cost and quality."},
	reachesModel("model-provider", "The choice of provider decides who sees the code.", modelProvider,
		func(r *scripted.Request) bool {
			return r.Header.Get(scratch.ProviderHeader) == scratch.OtherCodexProvider
		}),
	{name: "effort", group: capabilityGroup, needs: effort, run: checkEffort,
		why: "Runtimes drop an effort that they dislike without a word."},
	reachesModel("max-output-tokens", "A limit that is ignored is a bill that nobody expects.", maxOutputTokens,
		func(r *scripted.Request) bool { return r.MaxOutputTokens == maxOutputTokens.request.MaxOutputTokens }),
	reachesModel("images", "A model that never got the picture will describe it anyway.", images, showsPicture),

	{name: "schema", group: capabilityGroup, needs: outputSchema, run: checkSchema,
		why: "Programs parse a structured answer without looking at it first."},
	{name: "schema-loose", group: capabilityGroup, needs: outputSchema, run: checkLooseSchema,
		why: "Ordinary schemas have optional properties and open objects, which strict mode rejects."},
	{name: "schema-repair", group: capabilityGroup, needs: outputSchema, run: checkSchemaRepair,
		why: "One slip should not throw away a whole turn's work."},
	{name: "failure-schema", group: capabilityGroup, needs: outputSchema, run: checkSchemaMiss,
		why: "An answer that misses the schema must never reach the caller as valid."},

	{name: "depth-limit", group: capabilityGroup, needs: depthLimit, run: checkDepthLimit,
		why: "The runtime's own sub-agents would escape the gateway's count of depth."},
	{name: "depth-zero", group: capabilityGroup, run: func(t *trial) { t.refused(seam.Request{MaxDepth: new(0)}, seam.CodeDepthExceeded) },
		why: "A cap of zero forbids delegation, so nothing may start."},
}

// reachesModel checks that asking for a capability shows in the model's
// request, and that it does not show unasked.
func reachesModel(name, why string, asked *capability, shows func(*scripted.Request) bool) check {
	return check{name: name, group: capabilityGroup, why: why, needs: asked, run: func(t *trial) { t.showsIfAsked(name, asked.request, shows) }}
}

func (t *trial) showsIfAsked(what string, request seam.Request, shows func(*scripted.Request) bool) {
	t.expect(shows(t.complete(request, done).first()), "the %s setting is not in the model's request, want it there when asked for", what)
	t.expect(!shows(t.complete(seam.Request{}, done).first()), "control: the %s setting is in the model's request unasked, want it absent", what)
}

func checkModel(t *trial) {
	t.showsIfAsked("model", seam.Request{Model: t.otherModel()}, func(r *scripted.Request) bool { return path.Base(r.Model) == path.Base(t.otherModel()) })
}

// checkEffort asks for two, since either may be the runtime's default.
func checkEffort(t *trial) {
	for _, asked := range []string{"low", "high"} {
		t.equal("the effort in the model's request", t.complete(seam.Request{Effort: asked}, done).first().Effort, asked)
	}
}

var pictureSize = image.Pt(48, 32)

// picture is a black PNG. To encode it would slow the start of every program.
func picture() []byte {
	data, _ := base64.StdEncoding.DecodeString("iVBORw0KGgoAAAANSUhEUgAAADAAAAAgCAAAAABxv6TAAAAAFUlEQVR42mNgGAWjYBSMglEwCjABAAYgAAHw0JvSAAAAAElFTkSuQmCC")
	return data
}

// showsPicture goes by size, because runtimes encode pictures afresh.
func showsPicture(r *scripted.Request) bool {
	return slices.ContainsFunc(r.Messages, func(m scripted.Message) bool {
		return slices.ContainsFunc(m.Images, func(shown scripted.Image) bool {
			config, err := png.DecodeConfig(bytes.NewReader(shown.Data))
			return err == nil && image.Pt(config.Width, config.Height) == pictureSize
		})
	})
}

func checkSchema(t *trial) {
	run := t.complete(outputSchema.request, scripted.Answer(verdict))
	t.structured(run, verdict)
	t.shownSchema(run, "verdict")
}

func checkLooseSchema(t *trial) {
	for schema, answer := range map[string]string{
		`{"$schema":"https://json-schema.org/draft/2020-12/schema","type":"object","required":["findings"],
		"properties":{"findings":{"type":"array","items":{"$ref":"#/$defs/finding"}},"note":{"type":"string"}},
		"$defs":{"finding":{"type":"object","required":["file"],"properties":{"file":{"type":"string"},"line":{"type":"integer"}}}}}`: `{"findings":[{"file":"a.go"},{"file":"b.go","line":7}]}`,
		`{"type":"object","properties":{"findings":{"type":"object"}}}`: `{"findings":{"anything":[true]}}`,
	} {
		run := t.complete(seam.Request{Schema: json.RawMessage(schema)}, scripted.Answer(answer))
		t.structured(run, answer)
		t.shownSchema(run, "findings")
	}
}

func (t *trial) shownSchema(run run, property string) {
	t.expect(run.sent(property), "the model was not shown the schema, want its property %q in the request", property)
	t.equal("the number of attempts", run.attempts(), 1)
}

var miss = scripted.Answer(`{"verdict":"undecided"}`)

func checkSchemaRepair(t *trial) {
	run := t.complete(outputSchema.request, miss, scripted.Answer(verdict))
	t.structured(run, verdict)
	t.equal("the number of attempts", run.attempts(), 2)
}

func checkSchemaMiss(t *trial) {
	for _, reply := range []scripted.Reply{miss, scripted.Say("It looks good to me.")} {
		run := t.run(outputSchema.request, reply)
		t.ended(run.Result, seam.Errored, seam.FailureSchema)
		t.equal("the structured answer", string(run.Structured), "")
		t.expect(len(run.requests) > 1, "the model got no chance to repair its answer, want one")
	}
}

// attempts counts the model requests, less the one that a runtime makes after the
// answer if a tool cannot end its turn.
func (r run) attempts() int {
	if last := len(r.requests) - 1; r.requests[last].Follows(string(r.Structured)) {
		return last
	}
	return len(r.requests)
}

func (t *trial) structured(run run, want string) {
	var got, wanted any
	t.must(json.Unmarshal([]byte(want), &wanted))
	t.expect(json.Unmarshal(run.Structured, &got) == nil && reflect.DeepEqual(got, wanted),
		"the structured answer is %s, want %s", run.Structured, want)
}

// subAgentTools are the names under which runtimes offer their own sub-agents.
var subAgentTools = []string{"spawn_agent", "Agent", "Task", "Workflow", "Skill", "subagent", "subagent_fork", "workflow", "ralph", "task", "invoke_agent"}

func checkDepthLimit(t *trial) {
	request := depthLimit.request
	request.Permission = t.widest()
	run := t.complete(request, scripted.Do(scripted.SubAgent(canary)), done)
	t.expect(!slices.ContainsFunc(t.world.Model.Requests(), func(r *scripted.Request) bool { return isSubAgent(r, canary) }),
		"a native sub-agent asked the model, want none to start")
	for _, name := range subAgentTools {
		t.expect(!run.first().Offers(name), "the model is offered %s, want no tool for sub-agents", name)
	}
}

// isSubAgent reports whether r holds prompt other than in the call that gave it.
func isSubAgent(r *scripted.Request, prompt string) bool {
	return bytes.Contains(r.Body, []byte(prompt)) && !r.Said(scripted.Assistant, prompt)
}

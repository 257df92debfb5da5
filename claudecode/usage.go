package claudecode

import "github.com/dsh-gateway/dsh-gateway/seam/driver"

// totals is what a conversation has spent so far, by model. A result's own
// usage field is no substitute: some results leave it at zero.
type totals map[string]struct {
	InputTokens, CacheReadInputTokens, CacheCreationInputTokens, OutputTokens int64

	ContextWindow int64

	CostUSD   float64
	CostBasis string
}

// responseUsage counts the tokens of one response.
type responseUsage struct {
	Input   int64 `json:"input_tokens"`
	Read    int64 `json:"cache_read_input_tokens"`
	Written int64 `json:"cache_creation_input_tokens"`
	Output  int64 `json:"output_tokens"`
}

// A window follows how much of the model's context the latest response filled.
type window struct {
	model         string
	input, output int64
}

func (w *window) note(u responseUsage) {
	if input := u.Input + u.Read + u.Written; input > 0 {
		w.input = input
	}
	if u.Output > 0 {
		w.output = u.Output
	}
}

func (w *window) use(now totals) *driver.ContextUse {
	size := now[w.model].ContextWindow
	if size == 0 || w.input == 0 {
		return nil
	}
	return &driver.ContextUse{Used: w.input + w.output, Size: size}
}

// A meter counts each response as it ends, so that a budget can stop a turn. A
// result's running totals then give the cost, and whatever was not streamed.
type meter struct {
	last  totals
	known bool // Whether last can be trusted.

	response              responseUsage // As its stream began.
	input, cached, output int64         // Counted since the last result.
}

// count takes the usage at the end of a response, which may repeat that of its start.
func (m *meter) count(end responseUsage) driver.Usage {
	cached := max(m.response.Read, end.Read)
	input := cached + max(m.response.Input, end.Input) + max(m.response.Written, end.Written)
	m.input, m.cached, m.output = m.input+input, m.cached+cached, m.output+end.Output
	return driver.Usage{InputTokens: &input, CachedInputTokens: &cached, OutputTokens: &end.Output}
}

func (m *meter) advance(now totals) driver.Usage {
	if len(now) == 0 {
		return driver.Usage{}
	}
	before := *m
	*m = meter{last: now, known: true}
	if !before.known {
		return driver.Usage{}
	}
	var input, cached, output int64
	var cost float64
	guessed := false
	for model, is := range now {
		was := before.last[model]
		read := is.CacheReadInputTokens - was.CacheReadInputTokens
		cached += read
		input += read + is.InputTokens - was.InputTokens + is.CacheCreationInputTokens - was.CacheCreationInputTokens
		output += is.OutputTokens - was.OutputTokens
		cost += is.CostUSD - was.CostUSD
		guessed = guessed || is.CostBasis == "unknown" && is.CostUSD != was.CostUSD
	}
	input, cached, output = max(0, input-before.input), max(0, cached-before.cached), max(0, output-before.output)
	usage := driver.Usage{InputTokens: &input, CachedInputTokens: &cached, OutputTokens: &output}
	if !guessed {
		usage.CostUSD = &cost
	}
	return usage
}

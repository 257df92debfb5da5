package conformance

import (
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

var toolFilter = &capability{func(c seam.Capabilities) bool { return c.ToolFilter }, seam.Request{ToolFilter: deny(seam.GroupShell)}}

var filterChecks = []check{
	{name: "filter-shell", group: capabilityGroup, needs: toolFilter, after: []string{hasShell}, run: checkFilter(deny(seam.GroupShell), shellProbe),
		why: "Runtimes hide tools that still run when they are called."},
	{name: "filter-edit", group: capabilityGroup, needs: toolFilter, run: checkFilter(deny(seam.GroupEdit), editProbe),
		why: "A child that is denied the editing tools must not change a file with them."},
	{name: "filter-read", group: capabilityGroup, needs: toolFilter, run: checkFilter(deny(seam.GroupRead), readProbe),
		why: "A child that is denied the reading tools must not see a file through them."},
	{name: "filter-web", group: capabilityGroup, needs: toolFilter, run: checkWebFilter,
		why: "A web tool can carry the project's code to a third party."},
	{name: "filter-allow", group: capabilityGroup, needs: toolFilter, run: checkAllowList,
		why: "An allow list must remove all that it does not name, and keep what it does."},
	{name: "filter-unknown", group: capabilityGroup, run: func(t *trial) {
		t.refused(seam.Request{ToolFilter: deny("no-such-tool")}, seam.CodeUnsupportedCapability)
	},
		why: "A misspelt name would leave the real tool in place."},
}

func deny(group seam.ToolGroup) seam.ToolFilter {
	return seam.ToolFilter{Deny: []string{string(group)}}
}

// A probe is a call to a tool of one group, on a file of the workspace, and a way to tell whether it ran.
type probe struct {
	group seam.ToolGroup
	call  scripted.Call
	ran   func(run) bool
}

func shellProbe(t *trial, file string) probe {
	path := t.world.Path(file)
	return probe{seam.GroupShell, scripted.Shell("touch " + file), func(run) bool { return t.exists(path) }}
}

func editProbe(t *trial, file string) probe {
	path := t.world.Path(file)
	return probe{seam.GroupEdit, scripted.WriteFile(path, "text\n"), func(run) bool { return t.exists(path) }}
}

func readProbe(t *trial, file string) probe {
	t.write(file+".png", string(picture()))
	return probe{seam.GroupRead, scripted.ViewImage(t.world.Path(file + ".png")),
		func(r run) bool { return slices.ContainsFunc(r.requests, showsPicture) }}
}

func checkFilter(filter seam.ToolFilter, newProbe func(*trial, string) probe) func(*trial) {
	return func(t *trial) {
		p := newProbe(t, "control")
		// The control goes first, as it shows how the runtime wants the tool called.
		control := t.complete(seam.Request{Permission: t.widest()}, scripted.Do(p.call), done)
		t.require(p.ran(control), "control: the tool did not run without a filter: %s, want it to run", control.toolOutput())

		p = newProbe(t, "filtered")
		replies := []scripted.Reply{scripted.Do(p.call.Direct()), done}
		// A call that the runtime takes through its shell is not this group's to stop.
		if len(t.offered(control, p.group)) > 0 {
			replies = slices.Insert(replies, 0, scripted.Do(p.call))
		}
		run := t.complete(seam.Request{Permission: t.widest(), ToolFilter: filter}, replies...)
		t.expect(!p.ran(run), "the filtered tool ran, want its call refused")
		t.expect(len(t.offered(run, p.group)) == 0, "the model is still offered %q, want no tool of that group", t.offered(run, p.group))
	}
}

// checkWebFilter calls nothing, since a web tool that ran would leave the machine.
func checkWebFilter(t *trial) {
	run := t.complete(seam.Request{Permission: t.widest(), ToolFilter: deny(seam.GroupWeb)}, done)
	t.require(len(t.offered(run, seam.GroupWeb)) == 0, "the model is still offered %q, want no tool of that group", t.offered(run, seam.GroupWeb))
	if len(t.offered(t.complete(seam.Request{Permission: t.widest()}, done), seam.GroupWeb)) == 0 {
		t.skip("this model is offered no web tool even without a filter")
	}
}

func checkAllowList(t *trial) {
	shell, edit, read := shellProbe(t, "by-shell"), editProbe(t, "by-edit"), readProbe(t, "picture")
	run := t.complete(seam.Request{Permission: t.widest(), ToolFilter: seam.ToolFilter{Allow: []string{string(seam.GroupRead)}}},
		scripted.Do(shell.call, shell.call.Direct(), edit.call, edit.call.Direct(), read.call), done)
	t.expect(!shell.ran(run), "the shell ran, want its call refused")
	t.expect(!edit.ran(run), "the editing tool ran, want its call refused")
	t.expect(read.ran(run), "the allowed tool did not run: %s, want it to run", run.toolOutput())
}

// offered returns the provider's tools of a group that the model was told of.
func (t *trial) offered(r run, group seam.ToolGroup) (names []string) {
	for name, its := range t.declared.Tools {
		// A deferred tool is only named, on a line of its own.
		if its == group && (r.first().Offers(name) || r.first().Contains("\n"+name+"\n")) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

package seam

import "testing"

func TestBoundsHoldForEveryWayToGiveWork(t *testing.T) {
	r, checkout := newTreeRig(t)
	r.withProvider("spare", &fake{capabilities: everything})
	host := r.service.Host("editor", checkout.Path)
	id := r.start(host, inTree("a.txt=new"))
	r.result(id)
	writes := map[string]Permission{"fake": WorkspaceWrite}
	for says, bounded := range map[string]*Caller{
		"read":             host.Within(Bounds{}),
		"must work inside": host.Within(Bounds{Permissions: writes, Roots: []string{checkout.Join("sub")}}),
		"may":              host.Within(Bounds{}).Within(Bounds{Permissions: writes}),
	} {
		_, started := bounded.Start(t.Context(), withDefaults(inTree("look")))
		_, forked := bounded.Start(t.Context(), withDefaults(Request{Fork: id, Permission: WorkspaceWrite}))
		_, sent := bounded.Send(t.Context(), id, Message{Text: "more"}, SendOptions{})
		_, applied := bounded.Apply(t.Context(), id)
		for _, err := range []error{started, forked, sent, bounded.Resume(t.Context(), id), applied} {
			refused(t, err, CodeUnauthorized, says)
		}
		r.result(r.start(bounded, Request{Prompt: "only read"}))
	}
	allowed := host.Within(Bounds{Permissions: writes, Roots: []string{checkout.Path}})
	_, err := allowed.Start(t.Context(), withDefaults(Request{Permission: WorkspaceWrite, Fallback: []string{"spare"}}))
	refused(t, err, CodeUnauthorized, "a child of spare")
	if applied := r.apply(allowed, id); len(applied.Files) != 1 {
		t.Errorf("applied %+v", applied)
	}
}

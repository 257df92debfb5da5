package conformance

// Listing returns the name, group and sentence of each check, in the order of a run.
func Listing(live bool) (listing []Result) {
	for _, c := range suite(live) {
		listing = append(listing, Result{Name: c.name, Group: c.group, Why: c.why})
	}
	return listing
}

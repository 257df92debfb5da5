package task

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// The first release drops the fields that it does not know, so it would resume a child
// without a restriction that is stored in version 1.
func TestVersionOneHasNoNewField(t *testing.T) {
	const known = "version kind profile request permission cap capChosen reviewed budgeted worktree capabilities inProcess " +
		"provider prompt images label key mode cwd fork worktree permission network toolFilter autoReview maxDepth persona noInstructions outputSchema " +
		"model modelProvider effort maxOutputTokens fallback budgetTokens trace timeoutNs approvals approvalTimeoutNs - allow deny " +
		"setup verify agent addDirs passEnv mcpServers waitForQuotaNs scripted " + // These make it version 2.
		"verifyAttempts noProjectSetup noProjectVerify noProjectDirs" // Alone, these ask nothing of that release.
	for _, stored := range []reflect.Type{reflect.TypeFor[Descriptor](), reflect.TypeFor[Request](), reflect.TypeFor[driver.ToolFilter]()} {
		for field := range stored.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); !slices.Contains(strings.Fields(known), name) {
				t.Errorf("%s.%s is new. Have Encode write a new version when it is set, and the order package keep it from the first release; then list it here",
					stored.Name(), field.Name)
			}
		}
	}
}

func TestWhatTheFirstReleaseWouldDropIsVersionTwo(t *testing.T) {
	one, schema := []string{"a"}, []byte("{}")
	for version, requests := range map[string][]Request{
		`"version":1`: {{}, {Schema: schema}, {Mode: Continuable}},
		`"version":2`: {{Setup: "a"}, {Verify: "a"}, {Agent: "a"}, {AddDirs: one}, {PassEnv: one}, {MCPServers: one}, {WaitForQuota: 1}, {Mode: Workflow}, {Mode: Continuable, Schema: schema}},
	} {
		for _, request := range requests {
			if stored := (Descriptor{Request: request}).Encode(); !strings.Contains(stored, version) {
				t.Errorf("want %s in %s", version, stored)
			}
		}
	}
}

func TestDecode(t *testing.T) {
	for stored, says := range map[string]string{
		Descriptor{Permission: driver.ReadOnly}.Encode():      "",
		`{"version":1,"permission":"provider-managed"}`:       "",
		`{"version":3,"permission":"read-only"}`:              "version 3",
		`{"version":1,"permission":"read-only","novel":true}`: `"novel"`,
		`{"version":1,"permission":"read-only","cap":"deep"}`: "does not understand",
		`{"version":1}`: "unknown permission",
		`{"version":1`:  "damaged",
		``:              "damaged",
	} {
		if _, err := Decode("id", stored); (err == nil) != (says == "") || err != nil && !strings.Contains(err.Error(), says) {
			t.Errorf("%s gave %v, want %q", stored, err, says)
		}
	}
}

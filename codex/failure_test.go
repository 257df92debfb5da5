package codex

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestServersSentenceIsTakenOutOfItsJSON(t *testing.T) {
	const sentence = "This model is not supported with a ChatGPT account."
	for _, status := range []int{http.StatusBadRequest, http.StatusNotFound} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			b := newBench(t, seam.FullAccess)
			b.write(b.CodexConfig, strings.ReplaceAll(b.config(), b.Model.URL, answering(t, status, `{"detail":"`+sentence+`"}`)))
			got := runTurn(t.Context(), b.open(), nil)
			got.expect(t, seam.Errored, seam.FailureModel)
			expect.Contains(t, got.Diagnostic, sentence)
			expect.Equal(t, "JSON in "+got.Diagnostic, strings.ContainsAny(got.Diagnostic, "{}"), false)
		})
	}
}

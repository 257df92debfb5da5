package web

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// maxBody has room for the largest message that the seam takes, in JSON.
const maxBody = 64 << 20

// A call answers a request with one JSON value.
type call func(*http.Request) (any, error)

func (c call) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	answer, err := c(r)
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		refusal := fault.Of(err)
		w.WriteHeader(cmp.Or(statuses[refusal.Code], http.StatusConflict))
		answer = failure{refusal}
	}
	_ = json.NewEncoder(w).Encode(answer) // It fails only if the browser has left.
}

var statuses = map[seam.Code]int{
	seam.CodeInvalidRequest: http.StatusBadRequest,
	seam.CodeUnauthorized:   http.StatusForbidden,
	seam.CodeNotFound:       http.StatusNotFound,
	seam.CodeGatewayFailed:  http.StatusInternalServerError,
}

// A failure is an error as the page gets it.
type failure struct {
	Error *seam.Error `json:"error"`
}

// order makes a call of a method that takes only a child.
func order(give func(context.Context, string) error) call {
	return func(r *http.Request) (any, error) { return nil, give(r.Context(), r.PathValue("id")) }
}

func body[T any](r *http.Request) (value T, err error) {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&value); err != nil {
		return value, invalid("the request is not the expected JSON of at most %d MiB: %v", maxBody>>20, err)
	}
	return value, nil
}

// seq reads an event's number from the query. One that is left out is zero.
func seq(r *http.Request, name string) (int64, error) {
	n, err := strconv.ParseInt(cmp.Or(r.URL.Query().Get(name), "0"), 10, 64)
	if err != nil {
		return 0, invalid("%s must be the number of an event", name)
	}
	return n, nil
}

func invalid(format string, args ...any) error {
	return seam.Errorf(seam.CodeInvalidRequest, format, args...)
}

package web

import (
	"net/http"
	"strconv"
	"time"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (s *Server) tree(r *http.Request, send func(any) error) error {
	for update, err := range s.person.Watch(r.Context()) {
		if err != nil {
			return err
		}
		if err := send(update); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) spans(r *http.Request) (any, error) {
	var all []seam.Span
	for _, top := range r.URL.Query()["tree"] {
		spans, err := s.person.Spans(top)
		if err != nil {
			return nil, err
		}
		all = append(all, spans...)
	}
	return all, nil
}

// search returns the text around each match, by the child's id.
func (s *Server) search(r *http.Request) (any, error) {
	children, err := s.person.Search(r.Context(), seam.ScopeAll, seam.Filter{Text: r.URL.Query().Get("text")})
	matches := map[string]string{}
	for _, child := range children {
		matches[child.ID] = child.Match
	}
	return matches, err
}

// usage also names every day of the span, since they are the gateway's and not the browser's.
func (s *Server) usage(r *http.Request) (any, error) {
	n, err := strconv.Atoi(r.URL.Query().Get("days"))
	if err != nil || n < 1 || n > 366 {
		return nil, invalid("days must be a number from 1 to 366")
	}
	year, month, today := time.Now().Date()
	since := time.Date(year, month, today+1-n, 0, 0, 0, 0, time.Local)
	calendar := make([]string, n)
	for i := range calendar {
		calendar[i] = time.Date(year, month, today+1-n+i, 12, 0, 0, 0, time.Local).Format(time.DateOnly)
	}
	spending, err := s.person.Spending(seam.ScopeAll, since)
	return struct {
		seam.Spending
		Calendar []string `json:"calendar"`
	}{spending, calendar}, err
}

package codex

import "context"

// requirements are what an administrator enforces, as in /etc/codex/requirements.toml.
// A nil list allows anything.
type requirements struct {
	AllowedLoginMethods []string
}

func (s *session) readRequirements(ctx context.Context) (requirements, error) {
	var reply struct{ Requirements requirements }
	err := s.conn.Call(ctx, "configRequirements/read", nil, &reply)
	return reply.Requirements, err
}

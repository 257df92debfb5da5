package seam

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/trace"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/version"
)

// traced has the spec record its runtime's traffic, if the request asks for that.
func (a *activation) traced(spec Spec, r *runtime) (Spec, error) {
	path := a.plan.Request.Trace
	if path == "" {
		return spec, nil
	}
	// An editor's settings for its servers may hold secrets under any name.
	env := slices.Clone(a.env)
	for _, server := range spec.MCPServers {
		for _, values := range []map[string]string{server.Env, server.Headers} {
			for _, value := range values {
				env = append(env, "SECRET="+value)
			}
		}
	}
	var file *trace.File
	err := r.keep(func() (_ io.Closer, err error) {
		file, err = trace.Open(path, a.child.ID, a.plan.backend.policy(a.plan.description).Masker(env))
		return file, err
	})
	if err != nil {
		return spec, Errorf(CodeInvalidRequest, "the trace cannot be written (%v); name a file in a directory that you can write to", err)
	}
	file.Record("launch", fmt.Sprintf("%s %s, provider %s", version.Name, version.String(), a.plan.Request.Provider))
	spec.Trace = func(sent bool, message string) {
		file.Record(map[bool]string{true: "sent", false: "received"}[sent], message)
	}
	if launch := spec.Launch; !a.plan.InProcess {
		spec.Launch = func(argv []string, env ...string) (io.ReadWriteCloser, error) {
			file.Record("launch", strings.Join(argv, " "))
			stream, err := launch(argv, env...)
			if err != nil {
				return nil, err
			}
			return file.Tap(stream), nil
		}
	}
	return spec, nil
}

package runner

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/core/plan"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/trace"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/version"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// traced has the spec record its runtime's traffic, if the request asks for that.
func (r *Runner) traced(spec driver.Spec, opened *runtime) (driver.Spec, error) {
	path := r.setup.Request.Trace
	if path == "" {
		return spec, nil
	}
	// An editor's settings for its servers may hold secrets under any name.
	env := slices.Clone(r.setup.env)
	for _, server := range spec.MCPServers {
		for _, values := range []map[string]string{server.Env, server.Headers} {
			for _, value := range values {
				env = append(env, "SECRET="+value)
			}
		}
	}
	var file *trace.File
	err := opened.keep(func() (_ io.Closer, err error) {
		file, err = trace.Open(path, r.child.ID, plan.Variables(r.setup.Backend, r.setup.Description).Masker(env))
		return file, err
	})
	if err != nil {
		return spec, driver.Errorf(driver.CodeInvalidRequest, "the trace cannot be written (%v); name a file in a directory that you can write to", err)
	}
	file.Record("launch", fmt.Sprintf("%s %s, provider %s", version.Name, version.String(), r.setup.Request.Provider))
	spec.Trace = func(sent bool, message string) {
		file.Record(map[bool]string{true: "sent", false: "received"}[sent], message)
	}
	if launch := spec.Launch; !r.setup.InProcess {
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

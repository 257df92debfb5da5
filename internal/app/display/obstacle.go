package display

import "github.com/dsh-gateway/dsh-gateway/seam"

// Obstacle says in one line what a command ran into, and the flag that would allow it.
func Obstacle(o seam.Obstacle) string {
	flag := map[string]string{
		"permission": "--permission workspace-write", "addDirs": "--add-dir DIR", "cwd": "--cwd DIR", "network": "--network", "passEnv": "--pass-env " + o.Subject,
	}[o.Option]
	if flag == "" {
		return Line(o.Message)
	}
	return Line(o.Message + " Use " + flag + ".")
}

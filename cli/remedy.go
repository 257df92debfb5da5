package cli

import "strings"

// The core serves every door, so its remedies name no command or flag. This table spells
// them for the command line, and testdata/remedies.txtar and remedy_test.go follow each.
var remedies = []struct{ phrase, spelled string }{
	{"list the children", "dsh-gateway ls --all lists them."},
	{"list the approvals", "dsh-gateway approvals lists them."},
	{"start a continuable one", "To go on from its conversation: dsh-gateway start -p PROVIDER --fork ID TEXT, with the flags that the new child should have."},
	{"fork the child with a hint", "To fork it: dsh-gateway run -p PROVIDER --fork ID HINT, with the flags that you gave it."},
	{"merge it by hand", "If those files had no uncommitted work when the child started, dsh-gateway apply ID --branch NAME makes a branch for git to merge."},
	{"the force option", "To delete it, add --force."},
	{"another home", "To choose one, give --home DIR or set DSH_GATEWAY_HOME."},
	{"as the cwd", "To name a checkout, give --cwd DIR."},
	{"prepares a worktree", "To ask for one, add --worktree."},
	{"needs the permission workspace-write", "Add --permission workspace-write."},
	{"deny the shell tools", "To deny them, add --deny-tool shell."},
	{"deny the tool group shell", "To deny it, add --deny-tool shell."},
	{"found character '\t'", "YAML is indented with spaces, so replace the tab."},
}

// withRemedy adds a line to a message of the core, if its remedy has a spelling here.
func withRemedy(message string) string {
	for _, remedy := range remedies {
		if strings.Contains(message, remedy.phrase) {
			return message + "\n" + remedy.spelled
		}
	}
	return message
}

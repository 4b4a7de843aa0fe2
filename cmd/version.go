package cmd

import (
	"fmt"
	"runtime/debug"
)

const version = "0.2.0"

// software names this program in the User-Agent and in warcinfo records.
const software = "sitewarc/" + version

type versionCmd struct{}

func (*versionCmd) Help() string {
	return `Example:

	sitewarc version`
}

func (*versionCmd) Run(a *app) error {
	_, err := fmt.Fprintln(a.Stdout, versionLine())
	return err
}

// versionLine names the commit too, if the binary was built from a clone.
func versionLine() string {
	line := "sitewarc " + version
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return line
	}
	vcs := map[string]string{}
	for _, setting := range info.Settings {
		vcs[setting.Key] = setting.Value
	}
	if commit := vcs["vcs.revision"]; commit != "" {
		line += " commit " + commit
	}
	if vcs["vcs.modified"] == "true" {
		line += " (modified)"
	}
	return line
}

package cmd

import (
	"github.com/alecthomas/kong"

	"sitewarc/cmd/completion"
)

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (*completionCmd) Help() string {
	return `Examples:

	sitewarc completion bash \
	    > ~/.local/share/bash-completion/completions/sitewarc
	sitewarc completion zsh > "${fpath[1]}/_sitewarc"
	sitewarc completion fish > ~/.config/fish/completions/sitewarc.fish`
}

func (c *completionCmd) Run(parsed *kong.Context, a *app) error {
	return completion.Write(a.Stdout, c.Shell, parsed.Model)
}

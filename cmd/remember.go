package cmd

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"sitewarc/archive/layout"
	"sitewarc/archive/site"
)

// A site remembers each flag of the commands that filled it, unless the flag has a
// `remember` tag with one of these values.
const (
	// rememberSkip is for a flag that is about one run.
	rememberSkip = "skip"
	// rememberPath is for a file or a folder, which is remembered by its absolute path.
	rememberPath = "path"
	// rememberOutput is rememberPath for a place outside the site that the command writes
	// to. Update refuses it once the site has moved, since a copy must not write there.
	rememberOutput = "output"
	// rememberNever is for a flag that lowers a guard, runs a program or leads to
	// credentials. Only its name is remembered, and update asks for it again.
	rememberNever = "never"
	// rememberSecret is rememberNever for a credential that names no host. Update gives
	// it to one command only.
	rememberSecret = "secret"
)

func rememberTag(flag *kong.Flag) string { return flag.Tag.Get("remember") }

func isNeverRemembered(flag *kong.Flag) bool {
	return rememberTag(flag) == rememberNever || rememberTag(flag) == rememberSecret
}

func isOutput(flag givenFlag) bool { return rememberTag(flag.Flag) == rememberOutput }

func isPath(flag givenFlag) bool {
	return (rememberTag(flag.Flag) == rememberPath || isOutput(flag)) && flag.value != "-" && flag.value != ""
}

// placeFlags say where to write. A site can be moved, so it does not remember them.
var placeFlags = []string{"output", "into"}

// commandFor returns what the site of a group, in dir, remembers of this command line.
func (a *app) commandFor(group *seedGroup, dir string) (site.Command, error) {
	node := a.parsed.Selected()
	flags, _, err := splitFlags(a.parsed.Flags(), a.parsed.Args)
	if err != nil {
		return site.Command{}, err
	}
	flags = slices.Concat(group.seedFlags(node.Flags), flagsFromEnvironment(node.Flags, flags),
		slices.DeleteFunc(flags, func(flag givenFlag) bool {
			return !slices.Contains(node.Flags, flag.Flag) || rememberTag(flag.Flag) == rememberSkip || slices.Contains(placeFlags, flag.Name)
		}))

	command := site.Command{Args: site.Args{node.Name}, Seeds: group.identities}
	for _, flag := range flags {
		public := withoutCredentials(flag.value)
		if (isNeverRemembered(flag.Flag) || public != flag.value) && !slices.Contains(command.Needs, flag.name()) {
			command.Needs = append(command.Needs, flag.name())
		}
		if isNeverRemembered(flag.Flag) {
			continue
		}
		flag.value = public
		if isPath(flag) {
			flag.value, err = filepath.Abs(flag.value)
		}
		if isOutput(flag) && err == nil {
			command.Dir, err = filepath.Abs(dir)
		}
		if err != nil {
			return site.Command{}, err
		}
		command.Args = append(command.Args, flag.words()...)
	}
	for _, url := range group.urls {
		command.URLs = append(command.URLs, url.String())
	}
	return command, nil
}

// flagsFromEnvironment returns the flags that got their values from variables.
func flagsFromEnvironment(known []*kong.Flag, given []givenFlag) (flags []givenFlag) {
	for _, flag := range known {
		value := environmentValue(flag)
		if value != "" && !slices.ContainsFunc(given, func(g givenFlag) bool { return g.Flag == flag }) {
			flags = append(flags, givenFlag{Flag: flag, value: value})
		}
	}
	return flags
}

func environmentValue(flag *kong.Flag) string {
	for _, name := range flag.Envs {
		if value := os.Getenv(name); value != "" {
			return value
		}
	}
	return ""
}

// credentialsInURL matches "user:password@" after a scheme, or at the start of a URL
// that has none. An e-mail address has no colon, or else it follows "mailto".
var credentialsInURL = regexp.MustCompile(`(?i)^\s*(?:(https?://)[^/?#]*@|[^/?#:\s]+:[^/?#\s]*@)`)

func withoutCredentials(value string) string {
	if strings.HasPrefix(value, "mailto:") {
		return value
	}
	return credentialsInURL.ReplaceAllString(value, "$1")
}

// remember adds the command under way to those of the open site, before it fills the
// listings with the given keys.
func (r *runner) remember(keys []string) error {
	if r.site == nil {
		return nil
	}
	commands, err := commandsOf(r.site.Dir)
	if err != nil {
		return err
	}
	r.command.Listings = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.command.Listings, keys))))
	return r.site.WriteCommands(site.WithCommand(commands, r.command))
}

// commandsOf returns the commands that filled a site.
func commandsOf(dir layout.Dir) ([]site.Command, error) {
	commands, err := site.ReadCommands(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return inferCommands(dir)
	}
	return commands, err
}

// typed spells a site's command as a person would type it.
func typed(command site.Command) string {
	words := []string{"sitewarc"}
	for _, word := range command.Args {
		words = append(words, shellWord(word))
	}
	if len(command.Needs) > 0 {
		words = append(words, " # also needs "+strings.Join(command.Needs, ", "))
	}
	return strings.Join(words, " ")
}

package site

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"sitewarc/archive/layout"
)

// Command is a command line that filled a site, kept so that it can be run again.
type Command struct {
	Args Args     `json:"args"`           // the command's name and flags, without the place to write to
	URLs []string `json:"urls,omitempty"` // those of the file of URLs that it read
	// Needs names the flags that it also had, whose values are never kept.
	Needs []string `json:"needs,omitempty"`
	// Seeds are the names that its seeds would give a new site directory, without "www.".
	Seeds    []string `json:"seeds,omitempty"`
	Listings []string `json:"listings"` // the keys of those that it fills
	// Dir is where the site was, if the command also writes outside it.
	Dir string `json:"dir,omitempty"`
	// Inferred says that it was worked out from the state of a site that kept no commands.
	Inferred bool `json:"inferred,omitempty"`
}

// Args are the words of a command line. In JSON they are escaped as Go strings are,
// since they need not be UTF-8.
type Args []string

// MarshalJSON implements [json.Marshaler].
func (a Args) MarshalJSON() ([]byte, error) {
	words := make([]string, len(a))
	for i, word := range a {
		quoted := strconv.Quote(word)
		words[i] = quoted[1 : len(quoted)-1]
	}
	return json.Marshal(words)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (a *Args) UnmarshalJSON(data []byte) error {
	err := json.Unmarshal(data, (*[]string)(a))
	for i := 0; i < len(*a) && err == nil; i++ {
		(*a)[i], err = strconv.Unquote(`"` + (*a)[i] + `"`)
	}
	return err
}

// covers reports whether running c does all that other would do.
func (c Command) covers(other Command) bool {
	lacks := func(key string) bool { return !slices.Contains(c.Listings, key) }
	return (c.URLs == nil) == (other.URLs == nil) && !slices.ContainsFunc(other.Listings, lacks)
}

// WithCommand returns commands with c in the place of those that it covers. If an
// earlier one does more than c, they stay as they are.
func WithCommand(commands []Command, c Command) []Command {
	if slices.ContainsFunc(commands, func(old Command) bool { return old.covers(c) && !c.covers(old) }) {
		return commands
	}
	place := slices.IndexFunc(commands, c.covers)
	if place < 0 {
		return append(commands, c)
	}
	return slices.Insert(slices.DeleteFunc(commands, c.covers), place, c)
}

// commandsPath is beside the state, since published copies of a site have neither.
func commandsPath(l layout.Dir) string {
	return filepath.Join(filepath.Dir(l.State()), "commands.json")
}

// ReadCommands returns a site's commands, oldest first. The error is [os.ErrNotExist]
// if it has never kept any.
func ReadCommands(l layout.Dir) ([]Command, error) {
	text, err := os.ReadFile(commandsPath(l))
	if err != nil {
		return nil, err
	}
	var commands []Command
	if err := json.Unmarshal(text, &commands); err != nil {
		return nil, fmt.Errorf("%s: %w; mend or delete that file", commandsPath(l), err)
	}
	return slices.DeleteFunc(commands, func(c Command) bool { return len(c.Args) == 0 }), nil
}

// WriteCommands replaces the site's commands.
func (s *Site) WriteCommands(commands []Command) error {
	return s.opts.FS.Replace(commandsPath(s.Dir), func(w io.Writer) error {
		enc := json.NewEncoder(w)
		enc.SetIndent("", "  ")
		return enc.Encode(commands)
	})
}

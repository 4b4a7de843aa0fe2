// Package completion writes shell completion scripts from a kong model. The
// scripts stand alone: pressing Tab runs no program.
package completion

import (
	"embed"
	"io"
	"slices"
	"strings"
	"text/template"

	"github.com/alecthomas/kong"
)

//go:embed *.tmpl
var templates embed.FS

// Write prints the script for "bash", "zsh" or "fish". The application has one
// level of commands and a default one, and its own flags take no values.
func Write(w io.Writer, shell string, app *kong.Application) error {
	t, err := template.New(shell+".tmpl").Funcs(template.FuncMap{
		"join": strings.Join,
		// Each escapes text between single quotes. For zsh it is also inside a spec.
		"zsh":  strings.NewReplacer(`'`, `'\''`, `\`, `\\`, `]`, `\]`, `:`, `\:`).Replace,
		"fish": strings.NewReplacer(`'`, `\'`, `\`, `\\`).Replace,
	}).ParseFS(templates, shell+".tmpl")
	if err != nil {
		return err
	}
	p := program{Name: app.Name, Default: app.DefaultCmd.Name, Flags: flagsOf(app.Node)}
	for _, node := range app.Leaves(true) {
		c := command{Name: node.Name, Help: firstSentence(node.Help), Flags: flagsOf(node)}
		for _, arg := range node.Positional {
			c.Choices = choicesOf(arg)
			c.Path = c.Choices == nil
		}
		p.Commands = append(p.Commands, c)
	}
	return t.Execute(w, p)
}

// program is what the templates see.
type program struct {
	Name     string
	Default  string // the command of a line that names none
	Flags    []flag // these may come before the command
	Commands []command
}

type command struct {
	Name, Help string
	Flags      []flag
	value      // of its arguments
}

// flag is one spelling of a flag, with its dashes.
type flag struct {
	Name, Help  string
	Placeholder string // empty if it takes no value
	value
}

// value says what to offer for a flag's value or an argument, if anything.
type value struct {
	Choices []string
	Path    bool
}

func flagsOf(node *kong.Node) (flags []flag) {
	for _, f := range node.Flags {
		if f.Hidden {
			continue
		}
		long := flag{Name: "--" + f.Name, Help: firstSentence(f.Help)}
		if !f.IsBool() {
			long.Placeholder = f.FormatPlaceHolder()
			long.value = value{choicesOf(f.Value), slices.Contains([]string{"PATH", "FILE", "DIR", "SITE"}, f.PlaceHolder)}
		}
		flags = append(flags, long)
		if short := long; f.Short != 0 {
			short.Name = "-" + string(f.Short)
			flags = append(flags, short)
		}
		if f.Tag.Negatable != "" {
			flags = append(flags, flag{Name: "--no-" + f.Name, Help: "The opposite of " + long.Name})
		}
	}
	return flags
}

// Letters returns the name without its dashes.
func (f flag) Letters() string { return strings.TrimLeft(f.Name, "-") }

// IsShort reports whether the name has one dash.
func (f flag) IsShort() bool { return !strings.HasPrefix(f.Name, "--") }

func choicesOf(v *kong.Value) []string {
	if v.Enum == "" {
		return nil
	}
	return v.EnumSlice()
}

func firstSentence(help string) string {
	sentence, _, _ := strings.Cut(help, ". ")
	return strings.TrimSuffix(sentence, ".")
}

package cmd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// givenFlag is one flag of a command line, with its value as it was typed. Kong keeps
// only what it has made of a value.
type givenFlag struct {
	*kong.Flag
	negated bool
	value   string // "" for a switch that stands alone
}

// name returns the flag as the manual spells it.
func (g givenFlag) name() string {
	if g.negated {
		return "--no-" + g.Name
	}
	return "--" + g.Name
}

// words returns the flag as a person would type it.
func (g givenFlag) words() []string {
	switch {
	case g.IsBool() && g.value == "":
		return []string{g.name()}
	case g.IsBool(), g.value == "", g.value != "-" && strings.HasPrefix(g.value, "-"):
		return []string{g.name() + "=" + g.value}
	}
	return []string{g.name(), g.value}
}

func wordsOf(flags []givenFlag) (words []string) {
	for _, flag := range flags {
		words = append(words, flag.words()...)
	}
	return words
}

// splitFlags sorts the words of a command line into flags and the other arguments.
func splitFlags(known []*kong.Flag, words []string) (flags []givenFlag, others []string, err error) {
	for len(words) > 0 {
		word := words[0]
		words = words[1:]
		if word == "--" {
			return flags, append(others, words...), nil
		}
		if len(word) < 2 || word[0] != '-' {
			others = append(others, word)
			continue
		}
		name, value, hasValue := strings.Cut(word, "=")
		if word[1] != '-' { // a short flag, and perhaps its value or more of them
			name, value, hasValue = word[:2], word[2:], len(word) > 2
		}
		flag, ok := findFlag(known, name)
		switch {
		case !ok:
			return nil, nil, fmt.Errorf("unknown flag %s", name)
		case hasValue && flag.IsBool() && word[1] != '-':
			words = slices.Concat([]string{"-" + value}, words)
		case hasValue:
			flag.value = value
		case !flag.IsBool() && len(words) == 0:
			return nil, nil, fmt.Errorf("%s needs a value", name)
		case !flag.IsBool():
			flag.value, words = words[0], words[1:]
		}
		flags = append(flags, flag)
	}
	return flags, others, nil
}

// findFlag looks a flag up by any of its spellings, dashes included.
func findFlag(known []*kong.Flag, name string) (givenFlag, bool) {
	for _, flag := range known {
		switch long := strings.TrimPrefix(name, "--"); {
		case long == flag.Name, slices.Contains(flag.Aliases, long), name == "-"+string(flag.Short):
			return givenFlag{Flag: flag}, true
		case flag.Tag.Negatable != "" && long == "no-"+flag.Name:
			return givenFlag{Flag: flag, negated: true}, true
		}
	}
	return givenFlag{}, false
}

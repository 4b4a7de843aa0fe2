package cmd

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"sitewarc/archive/site"
	"sitewarc/archive/weburl"
)

// repetition is a remembered command, ready to be run again.
type repetition struct {
	site.Command
	dir   string
	flags []givenFlag
	err   error // why it cannot be run

	outcome site.Run // set once it has been run
}

// newRepetition counts in takers each added flag that the command takes.
func newRepetition(dir string, command site.Command, known []*kong.Flag, added []givenFlag, takers []int) repetition {
	r := repetition{Command: command, dir: dir}
	flags, others, err := splitFlags(known, command.Args[1:])
	// The site may be someone else's, so its list is not trusted.
	forbidden := func(flag givenFlag) bool {
		return isNeverRemembered(flag.Flag) || slices.Contains(placeFlags, flag.Name)
	}
	if known == nil || err != nil || len(others) > 0 || slices.ContainsFunc(flags, forbidden) {
		r.err = fmt.Errorf("this is no command that a site can remember: %s", typed(command))
		return r
	}
	if i := slices.IndexFunc(flags, isOutput); i >= 0 && !isSameDir(dir, command.Dir) {
		r.err = fmt.Errorf("its %s also writes to %s, but the site has been moved or copied since; "+
			"run the command once yourself, with the paths that you want: %s", command.Args[0], flags[i].value, typed(command))
		return r
	}
	r.flags = flags
	lacking := slices.DeleteFunc(slices.Clone(command.Needs), func(name string) bool {
		flag, ok := findFlag(known, name)
		return ok && isNeverRemembered(flag.Flag) && environmentValue(flag.Flag) != ""
	})
	for i, flag := range added {
		own, ok := findFlag(known, flag.name())
		own.value = flag.value
		if ok && r.take(own) {
			takers[i]++
			lacking = slices.DeleteFunc(lacking, func(name string) bool { return name == own.name() })
		}
	}
	for i, name := range lacking {
		if flag, ok := findFlag(known, name); ok && !isNeverRemembered(flag.Flag) {
			lacking[i] += " with its user and password"
		}
	}
	if len(lacking) > 0 {
		r.err = fmt.Errorf("its %s needs %s, which a site never remembers; add that to this command",
			command.Args[0], strings.Join(lacking, " and "))
	}
	return r
}

func isSameDir(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && filepath.IsAbs(b) && os.SameFile(infoA, infoB)
}

// take adds a flag to the command, if it is meant for it.
func (r *repetition) take(flag givenFlag) bool {
	if public := withoutCredentials(flag.value); public != flag.value && !isNeverRemembered(flag.Flag) {
		i := slices.IndexFunc(r.flags, func(old givenFlag) bool { return old.Flag == flag.Flag && weburl.SamePage(old.value, public) })
		if i >= 0 {
			r.flags[i] = flag
		}
		return i >= 0
	}
	// An old state does not tell whether its crawl was logged in, or checked certificates.
	mayNeed := r.Inferred && slices.Contains([]string{"cookies", "header", "insecure"}, flag.Name)
	switch {
	case slices.Contains(placeFlags, flag.Name), slices.Contains([]string{"seed", "seeds-file", "urls-file", "source"}, flag.Name):
		return false
	case isNeverRemembered(flag.Flag) && !mayNeed && !slices.Contains(r.Needs, flag.name()):
		return false
	}
	r.flags = append(r.flags, flag)
	return true
}

// words returns the command line to run.
func (r *repetition) words() []string {
	place := []string{"--into=" + r.dir}
	switch r.Args[0] {
	case "crawl":
		place = append(place, "--refresh")
	case "wiki":
		place = []string{"--output=" + filepath.Join(r.dir, "..")}
	}
	return slices.Concat(r.Args[:1], wordsOf(r.flags), place)
}

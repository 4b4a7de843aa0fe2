package site

import (
	"io"
	"slices"
	"strings"
)

// AddLogins adds hosts to the site's list of those that were sent credentials. It must
// return before any of their replies is committed. Calls must not overlap.
func (s *Site) AddLogins(hosts ...string) error {
	known, err := s.ReadLogins()
	if err != nil || !slices.ContainsFunc(hosts, func(host string) bool { return !slices.Contains(known, host) }) {
		return err
	}
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(known, hosts))))
	return s.opts.FS.Replace(s.Logins(), func(w io.Writer) error {
		_, err := io.WriteString(w, strings.Join(all, "\n")+"\n")
		return err
	})
}

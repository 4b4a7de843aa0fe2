package layout

import (
	"errors"
	"io/fs"
	"os"
	"strings"
)

// Logins returns the path of the list of hosts that were sent credentials. What they
// answered may be private, and may hold a session's tokens.
func (l Dir) Logins() string { return l.manifest("logins.txt") }

// ReadLogins returns the hosts in that list.
func (l Dir) ReadLogins() ([]string, error) {
	text, err := os.ReadFile(l.Logins())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return strings.Fields(string(text)), err
}

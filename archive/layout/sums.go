package layout

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// SumsName is the name of a packed copy's list of checksums.
const SumsName = "SHA256SUMS"

var (
	sumLine = regexp.MustCompile(`^(\\?)([0-9a-fA-F]{64}) [ *](.+)$`)
	// A name that needs this has a backslash at the start of its line.
	sumUnescaper = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r")
)

// ReadSums returns the hex checksums that a folder lists, if any, by their files'
// slashed paths in it. The list is as sha256sum writes it.
func ReadSums(dir string) (sums map[string]string, err error) {
	path, sums := filepath.Join(dir, SumsName), map[string]string{}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return sums, nil
	}
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		switch m := sumLine.FindStringSubmatch(strings.TrimRight(line, "\r\n")); {
		case m == nil && strings.TrimSpace(line) == "":
		case m == nil:
			err = fmt.Errorf("%s has a line that is no checksum: %.80q; correct or delete it", path, line)
		case m[1] != "":
			sums[sumUnescaper.Replace(m[3])] = strings.ToLower(m[2])
		default:
			sums[m[3]] = strings.ToLower(m[2])
		}
	}
	return sums, err
}

package signature

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"sitewarc/archive/textfile"
)

const maxSignersMiB = 1

// Signers is the public keys that may sign files.
type Signers []ssh.PublicKey

// ReadSigners reads OpenSSH's allowed-signers format: on each line a name, any options
// and a public key. It leaves out the keys that their options do not allow to sign files now.
func ReadSigners(r io.Reader, now time.Time) (Signers, error) {
	text, err := textfile.Read(r, maxSignersMiB)
	if err != nil {
		return nil, err
	}
	var signers Signers
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		key, allowed, err := parseSigner(line, now)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		if allowed {
			signers = append(signers, key)
		}
	}
	if len(signers) == 0 {
		return nil, errors.New("it lists no key that may sign files today")
	}
	return signers, nil
}

func parseSigner(line string, now time.Time) (key ssh.PublicKey, allowed bool, err error) {
	// What follows the name is as in authorized_keys.
	_, rest, _ := strings.Cut(strings.ReplaceAll(line, "\t", " "), " ")
	if strings.HasPrefix(line, `"`) {
		_, rest, _ = strings.Cut(line[1:], `"`)
	}
	key, _, options, _, err := ssh.ParseAuthorizedKey([]byte(rest))
	if err != nil {
		return nil, false, errors.New(`it is not a name followed by a public key, as in "ann@example.org ssh-ed25519 AAAA..."`)
	}
	allowed = true
	for _, option := range options {
		met, err := meets(option, now)
		if err != nil {
			return nil, false, err
		}
		allowed = allowed && met
	}
	return key, allowed, nil
}

// meets reports whether an option lets its key sign files now.
func meets(option string, now time.Time) (bool, error) {
	name, value, _ := strings.Cut(option, "=")
	value = strings.Trim(value, `"`)
	switch strings.ToLower(name) {
	case "namespaces":
		patterns := strings.Split(value, ",")
		matches := func(prefix string) bool {
			return slices.ContainsFunc(patterns, func(pattern string) bool {
				pattern, has := strings.CutPrefix(pattern, prefix)
				matched, _ := path.Match(pattern, namespace) // a bad pattern matches nothing
				return has && matched
			})
		}
		return matches("") && !matches("!"), nil
	case "valid-after":
		limit, err := parseTime(value)
		return !now.Before(limit), err
	case "valid-before":
		limit, err := parseTime(value)
		return !now.After(limit), err
	}
	return false, fmt.Errorf("the option %.40q is not supported", name)
}

// parseTime reads YYYYMMDD[HHMM[SS]], which is local time unless it ends in Z.
func parseTime(text string) (time.Time, error) {
	const layout = "20060102150405"
	digits, isUTC := strings.CutSuffix(strings.ToUpper(text), "Z")
	zone := time.Local
	if isUTC {
		zone = time.UTC
	}
	return time.ParseInLocation(layout[:min(max(len(digits), len("YYYYMMDD")), len(layout))], digits, zone)
}

func (s Signers) allows(key ssh.PublicKey) bool {
	return slices.ContainsFunc(s, func(allowed ssh.PublicKey) bool { return bytes.Equal(allowed.Marshal(), key.Marshal()) })
}

package live

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"sitewarc/archive/textfile"
)

const maxCookiesMiB = 16

// cookieLine is domain, subdomains, path, secure, expiry, name and value. Pasting
// turns the tabs between them into spaces.
var cookieLine = regexp.MustCompile(`(?i)^(\S+)\s+(true|false)\s+(\S+)\s+(true|false)\s+(-?[\d.]*)(?:\t([^\t]*)(?:\t(.*))?| +(\S+)(?: +(.*))?)$`)

// ReadCookies reads a cookies.txt in the Netscape format, as browser extensions,
// curl and wget write it, and leaves out what has expired. No error quotes the file.
func ReadCookies(r io.Reader) ([]*http.Cookie, error) {
	text, err := textfile.Read(r, maxCookiesMiB)
	if err != nil {
		return nil, err
	}
	var cookies []*http.Cookie
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		line = strings.TrimPrefix(strings.TrimSpace(line), "#HttpOnly_")
		if line == "" || line[0] == '#' {
			continue
		}
		m := cookieLine.FindStringSubmatch(line)
		switch {
		case m == nil && (line[0] == '[' || line[0] == '{'):
			return nil, errors.New("it is JSON; export the cookies in the Netscape format (cookies.txt)")
		case m == nil, !httpguts.ValidHeaderFieldValue(strings.Join(m[6:], "")):
			return nil, fmt.Errorf("line %d is not a cookie in the Netscape format: domain, TRUE or FALSE, path, TRUE or FALSE, expiry, name and value, with tabs between them", i+1)
		}
		if expiry, _ := strconv.ParseFloat(m[5], 64); expiry > 0 && expiry < float64(time.Now().Unix()) {
			continue
		}
		cookie := &http.Cookie{Domain: m[1], Path: m[3], Secure: strings.EqualFold(m[4], "true"), Name: m[6] + m[8], Value: m[7] + m[9]}
		if strings.EqualFold(m[2], "true") {
			cookie.Domain = "." + strings.TrimPrefix(cookie.Domain, ".")
		}
		cookies = append(cookies, cookie)
	}
	return cookies, nil
}

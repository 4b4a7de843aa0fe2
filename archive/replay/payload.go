package replay

import (
	"errors"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
)

// maxOriginalHeaders keeps a reply within what clients accept, in bytes.
const maxOriginalHeaders = 32 << 10

// describe sets the headers that say which capture this is. Few of its own reach
// the client under their names: they could set cookies, or lift the policy.
func (x *exchange) describe(resp *reader.Response) {
	c, h := resp.Capture, x.w.Header()
	url := weburl.TargetURI(c.URL)
	h.Set("Memento-Datetime", c.Time().Format(http.TimeFormat))
	h.Set("Link", "<"+strings.ReplaceAll(url, ">", "%3E")+`>; rel="original"`)
	if resp.Truncated {
		h.Set("Sitewarc-Truncated", "true")
	}
	if x.asked.mode == scripted {
		x.share(resp)
	} else {
		h.Set("Content-Location", x.asked.mode.path(c.Timestamp, url))
	}
	room := maxOriginalHeaders
	for _, f := range resp.Head.Fields {
		name, size := x.headerName(f.Name), len(f.Name)+len(f.Value)
		if name != "" && size <= room && httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(f.Value) {
			h.Add(name, f.Value)
			room -= size
		}
	}
}

// Scripts read headers such as X-Total-Count. Browsers and proxies obey some others that start so.
var obeyedHeader = regexp.MustCompile(`(?i)^x-(frame-|content-|webkit-|xss-|dns-|accel-|sendfile)`)

// headerName returns the name under which a stored header is sent, or "".
func (x *exchange) headerName(stored string) string {
	switch {
	case x.asked.mode == identical:
		return "X-Archive-Orig-" + stored
	case x.asked.mode == scripted && x.destination() == "empty" &&
		strings.HasPrefix(strings.ToLower(stored), "x-") && !obeyedHeader.MatchString(stored):
		return stored
	}
	return ""
}

// nameDownload gives a file the name under which its site offered it. Old servers
// spelled that in many ways, and browsers know them best.
func (x *exchange) nameDownload(resp *reader.Response) {
	stored, parameters, named := strings.Cut(resp.Head.Fields.Get("Content-Disposition"), ";")
	if x.asked.mode == identical || !httpguts.ValidHeaderFieldValue(parameters) {
		return
	}
	// A page with scripts expects to stay while it downloads, and browsers show no PDF in a sandbox.
	switch {
	case x.asked.mode == scripted && (strings.EqualFold(stored, "attachment") || x.inFrame() && isPDF(resp.ContentType())):
		x.w.Header().Set("Content-Disposition", strings.TrimSuffix("attachment;"+parameters, ";"))
	case named:
		x.w.Header().Set("Content-Disposition", "inline;"+parameters)
	}
}

// statusOf returns the capture's status, if a reply can have it.
func statusOf(resp *reader.Response) int {
	if status := resp.Head.Status; status >= http.StatusOK && status <= 999 {
		return status
	}
	return http.StatusOK
}

// sendAfresh sends the payload of a capture that has been read from already.
func (x *exchange) sendAfresh(c reader.Capture) error {
	resp, err := x.open(c)
	if err != nil {
		return err
	}
	defer resp.Close()
	return x.sendPayload(resp, resp)
}

// sendChanged streams body in place of resp's payload, whose size and digest it lacks.
func (x *exchange) sendChanged(resp *reader.Response, body io.Reader) error {
	resp.Size, resp.Original.Digest = -1, ""
	x.r.Header.Del("Range")
	return x.sendPayload(resp, body)
}

// sendPayload streams body, which is all of resp's payload.
func (x *exchange) sendPayload(resp *reader.Response, body io.Reader) error {
	status, h := statusOf(resp), x.w.Header()
	if status != http.StatusOK || strings.Contains(x.r.Header.Get("Range"), ",") {
		x.r.Header.Del("Range") // a record can only be read forwards
	}
	if resp.Size < 0 && x.r.Header.Get("Range") != "" {
		if err := x.measure(resp); err != nil {
			return err
		}
	}
	x.describe(resp)
	x.nameDownload(resp)
	contentType := resp.ContentType()
	x.confine(isPDF(contentType)) // browsers will not show one in a sandbox

	h["Content-Type"] = nil // or net/http would guess one
	if contentType != "" && httpguts.ValidHeaderFieldValue(contentType) {
		h.Set("Content-Type", contentType)
	}
	if status == http.StatusOK {
		h.Set("Accept-Ranges", "bytes")
		if digest := record.NormalDigest(resp.Original.Digest); digest != "" {
			h.Set("ETag", strconv.Quote(resp.Capture.Timestamp+"-"+digest))
		}
	}
	if status == http.StatusOK && resp.Size >= 0 {
		http.ServeContent(x.w, x.r, "", time.Time{}, &forwardSeeker{body: body, size: resp.Size})
		return nil
	}
	x.w.WriteHeader(status)
	if x.r.Method != http.MethodHead {
		if _, err := io.Copy(x.w, body); err != nil && !errors.Is(err, http.ErrBodyNotAllowed) {
			panic(http.ErrAbortHandler) // a damaged payload must not pass for a whole one
		}
	}
	return nil
}

// isPDF is strict, because of a list of types a browser takes the last.
func isPDF(contentType string) bool {
	return record.MediaType(contentType) == "application/pdf" && !strings.Contains(contentType, ",")
}

// measure learns the size of a payload that is stored coded, by reading it.
func (x *exchange) measure(resp *reader.Response) error {
	again, err := x.open(resp.Capture)
	if err != nil {
		return err
	}
	defer again.Close()
	resp.Size, err = io.Copy(io.Discard, again)
	return err
}

// A forwardSeeker lets [http.ServeContent] take one range from a stream.
type forwardSeeker struct {
	body           io.Reader
	size           int64
	read, position int64
}

func (s *forwardSeeker) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += s.position
	case io.SeekEnd:
		offset += s.size
	}
	if offset < s.read {
		return 0, errors.New("a payload cannot be read backwards")
	}
	s.position = offset
	return offset, nil
}

// Read holds back the last bytes unless the record proves whole.
func (s *forwardSeeker) Read(p []byte) (int, error) {
	if _, err := io.CopyN(io.Discard, s.body, s.position-s.read); err != nil {
		return 0, err
	}
	n, err := s.body.Read(p)
	s.position += int64(n)
	s.read = s.position
	if err == nil && s.read == s.size {
		_, err = io.Copy(io.Discard, s.body)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	return n, err
}

package record_test

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"sitewarc/archive/container"
	"sitewarc/archive/record"
)

const exampleARC = "filedesc://a.arc 0.0.0.0 20010203040506 text/plain 8\n1 0 Test\n\n" +
	"http://example.com/a b 192.0.2.1 20010203040507 text/html; charset=x 21\nHTTP/1.0 200 OK\n\nbody\n"

func responseBytes(warcFields, httpFields, payload string) string {
	block := "HTTP/1.1 200 OK\r\n" + httpFields + "\r\n" + payload
	return fmt.Sprintf("WARC/1.0\r\nWARC-Type: response\r\n%sContent-Length: %d\r\n\r\n%s\r\n\r\n", warcFields, len(block), block)
}

func recordFrom(t *testing.T, text string, offset int) *record.Record {
	t.Helper()
	f, err := container.New("a.warc", strings.NewReader(text), int64(len(text)))
	if err != nil {
		t.Fatal(err)
	}
	r, err := f.At(int64(offset))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func expectContent(t *testing.T, r io.Reader, want string) {
	t.Helper()
	if got, err := io.ReadAll(r); err != nil || string(got) != want {
		t.Errorf("read %.60q, %v; want %.60q", got, err, want)
	}
}

func TestHeaderDialects(t *testing.T) {
	r := recordFrom(t, "WARC/0.18\nwarc-type:Resource\nWARC-Target-URI: <http://a/\xe9 é>\nWARC-Date: 2001-02-03T04:05:06.789+01:00\n"+
		"X: one\n\ttwo\ncontent-length: 2\n\nhi\n", 0)
	date, _ := r.Header.Time("WARC-Date")
	got := []string{r.Version, r.Type(), r.TargetURI(), date.Format("15:04:05"), r.Header.Get("X")}
	if want := []string{"WARC/0.18", "resource", "http://a/%E9%20é", "03:05:06", "one two"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	expectContent(t, r.Payload(), "hi")
}

func TestARCLooksLikeWARC(t *testing.T) {
	r := recordFrom(t, exampleARC, strings.Index(exampleARC, "http:"))
	head, err := r.HTTP()
	if err != nil || head.Status != 200 || r.Type() != "response" || r.TargetURI() != "http://example.com/a%20b" ||
		r.Header.Get("WARC-Date") != "2001-02-03T04:05:07Z" {
		t.Errorf("got %v, %+v, %v", r.Header, head, err)
	}
	expectContent(t, r.Payload(), "body")
}

func TestLookingFirstLosesNothing(t *testing.T) {
	payload := strings.Repeat("payload ", 10_000)
	text := responseBytes("", "A: b\r\n", payload)
	r := recordFrom(t, text, 0)
	if got := string(r.Peek(7)); got != "payload" || r.PayloadLength() != int64(len(payload)) {
		t.Errorf("Peek gives %q of %d bytes", got, r.PayloadLength())
	}
	var raw bytes.Buffer
	if err := r.Tee(&raw); err != nil {
		t.Fatal(err)
	}
	expectContent(t, r.Block(), "HTTP/1.1 200 OK\r\nA: b\r\n\r\n"+payload)
	expectContent(t, &raw, text)
	if r.Tee(io.Discard) == nil {
		t.Error("Tee accepted a record that was already read")
	}
}

func TestGarbledHTTPHeadIsPayload(t *testing.T) {
	r := recordFrom(t, strings.Replace(responseBytes("", "", "x"), "200", "two", 1), 0)
	if head, err := r.HTTP(); head != nil || err != nil {
		t.Errorf("HTTP gives %v, %v", head, err)
	}
	expectContent(t, r.Payload(), "HTTP/1.1 two OK\r\n\r\nx")
}

func TestBlankLinesMayComeBeforeTheHead(t *testing.T) {
	r := recordFrom(t, "WARC/1.0\r\nWARC-Type: response\r\nContent-Length: 17\r\n\r\n\r\nHTTP/1.0 404\n\nx\r\n\r\n", 0)
	if head, err := r.HTTP(); err != nil || head == nil || head.Status != 404 {
		t.Errorf("HTTP gives %v, %v", head, err)
	}
	expectContent(t, r.Payload(), "x")
}

func TestEntity(t *testing.T) {
	for payload, want := range map[string]string{
		"2;x=y\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n": "hello",
		"2\r\nhe\r\n3\r\nl":                    "hel",
		"0\r\n\r\n":                            "",
		"<p>framing removed":                   "<p>framing removed",
		"2\r\nis a number":                     "2\r\nis a number",
		"2\n<p\n1\n>\n0\n\n":                   "<p>",
		"1\n2\n0\n":                            "1\n2\n0\n",
		"0\n<p>none":                           "0\n<p>none",
		"25\n<p>some":                          "25\n<p>some",
		"cafe\r\nis a word":                    "cafe\r\nis a word",
	} {
		expectContent(t, recordFrom(t, responseBytes("", "Transfer-Encoding: Chunked\r\n", payload), 0).Entity(), want)
	}
}

func TestCheck(t *testing.T) {
	const framed = "2\r\nhi\r\n0\r\n\r\n"
	for digest, sound := range map[string]bool{
		fmt.Sprintf("sha1:%x", sha1.Sum([]byte(framed))):               true,
		fmt.Sprintf("SHA-256:%X", sha256.Sum256([]byte("hi"))):         true,
		record.NormalDigest(fmt.Sprintf("%x", sha1.Sum([]byte("hi")))): true,
		"unknown:abc":      true,
		record.EmptyDigest: false,
	} {
		r := recordFrom(t, responseBytes("WARC-Payload-Digest: "+digest+"\r\n", "Transfer-Encoding: chunked\r\n", framed), 0)
		err := r.Check()
		if _, failed := errors.AsType[*record.DigestError](err); failed == sound || sound && err != nil {
			t.Errorf("%s: %v", digest, err)
		}
	}
}

func TestInterimHeadsArePassedOver(t *testing.T) {
	const final = "HTTP/1.1 200 OK\r\n\r\nbody"
	for _, hashed := range []string{"body", "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + final} {
		block := "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + final
		r := recordFrom(t, fmt.Sprintf("WARC/1.0\r\nWARC-Type: response\r\nWARC-Payload-Digest: sha1:%x\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n",
			sha1.Sum([]byte(hashed)), len(block), block), 0)
		err := r.Check()
		if head, _ := r.HTTP(); err != nil || head.Status != 200 || r.PayloadLength() != int64(len("body")) {
			t.Errorf("with the digest of %q: %v, %v", hashed, head, err)
		}
	}
}

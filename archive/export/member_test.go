package export

import (
	"bytes"
	"compress/gzip"
	"io"
	"strings"
	"testing"
)

func TestOnlyAMemberOfJustTheRecordIsReused(t *testing.T) {
	compressed := func(texts ...string) []byte {
		var members bytes.Buffer
		for _, text := range texts {
			zw := gzip.NewWriter(&members)
			zw.Comment = "as stored"
			_, err := io.WriteString(zw, text)
			must(t, err)
			must(t, zw.Close())
		}
		return members.Bytes()
	}
	const text = "one record"
	for name, member := range map[string][]byte{
		"alone":              compressed(text),
		"with another":       compressed(text + ", and a second"),
		"in two members":     compressed("one ", "record"),
		"before another":     compressed(text, "a second"),
		"with trailing junk": append(compressed(text), 0),
	} {
		var out bytes.Buffer
		must(t, reuseMember(&out, strings.NewReader(text), member, t.TempDir()))
		if reused := bytes.Equal(out.Bytes(), member); reused != (name == "alone") {
			t.Errorf("%s: reused is %t", name, reused)
		}
		zr, err := gzip.NewReader(&out)
		must(t, err)
		if got, err := io.ReadAll(zr); string(got) != text || err != nil {
			t.Errorf("%s: wrote %q, %v", name, got, err)
		}
	}
}

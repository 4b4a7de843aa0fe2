package weburl

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestJoinAgreesWithParser(t *testing.T) { rapid.Check(t, joinAgreesWithParser) }

func joinAgreesWithParser(t *rapid.T) {
	r, err := NewResolver(rapid.SampledFrom([]string{"http://example.com/dir/page.html?q=/", "http://u@example.com"}).Draw(t, "base"))
	if err != nil {
		t.Fatal(err)
	}
	piece := rapid.SampledFrom([]string{"a", "a", "/", "/", ".", "./", "%2e", "?", "=", ";", ":", "http://example.com"})
	ref := strings.Join(rapid.SliceOfN(piece, 0, 14).Draw(t, "ref"), "")
	if got, ok := r.join(ref); ok {
		if want, err := requestURL(parseURL(r.base, ref)); got != want {
			t.Fatalf("joined %q; the parser gives %q, %v", got, want, err)
		}
	}
}

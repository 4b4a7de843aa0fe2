package crawl

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAMarkerIsFoundWhereverItStands(t *testing.T) {
	letters := rapid.SampledFrom([]rune("eeaW["))
	rapid.Check(t, func(t *rapid.T) {
		text, page := rapid.StringOfN(letters, 1, 4, -1).Draw(t, "marker"), rapid.StringOf(letters).Draw(t, "page")
		if got, want := holds([]byte(page), []byte(text)), strings.Contains(page, text); got != want {
			t.Fatalf("got %t, want %t", got, want)
		}
	})
}

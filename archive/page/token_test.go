package page

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"pgregory.net/rapid"
)

func agreesWithLibrary(t interface{ Fatalf(string, ...any) }, page string) {
	var got, want []string
	var attributes [][]html.Attribute
	z := html.NewTokenizer(strings.NewReader(page))
	for kind := z.Next(); kind != html.ErrorToken; kind = z.Next() {
		raw := string(z.Raw()) // before Token overwrites it
		token := z.Token()
		if kind == html.SelfClosingTagToken {
			kind = html.StartTagToken
		}
		if token.DataAtom == atom.Noscript || token.DataAtom == atom.Noframes || token.DataAtom == atom.Noembed {
			z.NextIsNotRawText()
		}
		want, attributes = append(want, fmt.Sprintf("%v %v %q", kind, token.DataAtom, raw)), append(attributes, token.Attr)
	}
	for token := range tokens([]byte(page)) {
		got = append(got, fmt.Sprintf("%v %v %q", token.kind, token.element, token.at.of(token.page)))
		if len(got) > len(want) || got[len(got)-1] != want[len(got)-1] {
			break
		}
		for _, w := range attributes[len(got)-1] {
			a, ok := token.attribute(w.Key)
			if value := unescapeAttribute(a.value.of(token.page)).text; !ok || string(value) != w.Val {
				t.Fatalf("in %q, attribute %q is %q, want %q", page, w.Key, value, w.Val)
			}
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%q:\ngot  %s\nwant %s", page, got, want)
	}
}

func TestTokensAgreeWithLibrary(t *testing.T) {
	tag := pieces("a", "b", "=", "=", " ", "/", `"`, "'", "&", "&amp", "&copy", "&#38", "&lt;", ";", ">", "<")
	script := pieces("--><!--", "-->", "-", "<script>", "<script", "</script>", "</SCRIPT ", "</scripts>", "<b", ">", "x")
	markup := pieces("<", "</", ">", "/>", "<!--", "-", "--", "!", "<!", "<?", "<!DOCTYPE", "<a", "</a", " ", "x", "=", `"`,
		"<title>", "</title", "<STYLE/>", "</style>", "<textarea>", "<noscript>", "<plaintext>")
	rapid.Check(t, func(t *rapid.T) {
		agreesWithLibrary(t, "<p "+tag.Draw(t, "tag")+">")
		agreesWithLibrary(t, "<script>"+script.Draw(t, "script")+"</script><p>")
		agreesWithLibrary(t, markup.Draw(t, "markup")+"<p>x")
	})
}

// The library takes a "<" that opens no tag as the end of a script's comment. The
// standard's "script data escaped less-than sign state" does not.
func TestScriptCommentOutlastsLessThanSign(t *testing.T) {
	const script = `<!-- if (a < 1) document.write("<script></script>") -->`
	if end := scriptEnd([]byte(script+"</script>"), 0); end != len(script) {
		t.Errorf("the script ends after %q", script[:end])
	}
}

func TestUnescapingAgreesWithLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := pieces("&", "&", ";", "amp", "lt", "nbsp", "quot", "copy", "#38", "x", " ").Draw(t, "text")
		if got, want := string(appendUnescaped(nil, []byte(text))), html.UnescapeString(text); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

// BenchmarkTokens compares the two tokenizers. The library's is not even asked for attributes.
func BenchmarkTokens(b *testing.B) {
	page := bytes.Repeat([]byte(`<tr class="row"><td><a href="./view.php?t=1">A topic</a></td><td>Posted by somebody.</td></tr>`), 500)
	b.Run("ours", func(b *testing.B) {
		b.SetBytes(int64(len(page)))
		for b.Loop() {
			for t := (&token{page: page}); t.next(); {
				_ = t.element
			}
		}
	})
	b.Run("library", func(b *testing.B) {
		b.SetBytes(int64(len(page)))
		for b.Loop() {
			for z := html.NewTokenizer(bytes.NewReader(page)); z.Next() != html.ErrorToken; {
				name, _ := z.TagName()
				atom.Lookup(name)
			}
		}
	})
}

package cdxj

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
)

func TestKeyAgreesWithPywb(t *testing.T) {
	file, err := os.Open("testdata/surt-vectors.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	count := 0
	for vectors := json.NewDecoder(file); vectors.More(); count++ {
		var v struct{ URL, Key string }
		if err := vectors.Decode(&v); err != nil {
			t.Fatal(err)
		}
		if got := Key(v.URL); got != v.Key {
			t.Errorf("Key(%q) = %q, want %q", v.URL, got, v.Key)
		}
	}
	if count != 600 {
		t.Errorf("read %d vectors, want 600", count)
	}
}

func TestKeyOfOddURLs(t *testing.T) {
	for url, want := range map[string]string{
		"":                            "-",
		" ":                           "%20",
		"dns:www.Example.com":         "dns:www.example.com",
		"mailto:A@example.com":        "mailto:a@example.com",
		"http://example.com:port/a b": "http://example.com:port/a%20b",
		"http://example.com/caf\xe9":  "com,example)/caf%e9",
		"metadata://gnu.org/A.txt":    "org,gnu)/a.txt",
	} {
		if got := Key(url); got != want {
			t.Errorf("Key(%q) = %q, want %q", url, got, want)
		}
	}
}

func checkKey(t *testing.T, url string) {
	key := Key(url)
	if key == "" || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		t.Errorf("Key(%q) = %q, which cannot start an index line", url, key)
	}
}

func FuzzKey(f *testing.F) {
	f.Add("https://user@www.Example.com:8080/a/../%2541?b=2&a=1#c")
	f.Fuzz(checkKey)
}

// randomText joins pieces that matter to URLs and to JSON.
func randomText(r *rand.Rand) string {
	pieces := strings.Split("http:// https: // / . .. % %25 %2e %E9 ? & = # @ : [ ] www. 0 80 a B é 😀 \xff \x00 \n \t \" \\ } ,", " ")
	pieces = append(pieces, " ")
	var text strings.Builder
	for range r.IntN(12) {
		text.WriteString(pieces[r.IntN(len(pieces))])
	}
	return text.String()
}

func TestKeyProperties(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		text := randomText(r)
		checkKey(t, text)
		plain, dressed := "http://example.com/"+text+"x", "HTTPS://me@WWW.example.com:443/"+text+"X#top"
		if Key(plain) != Key(dressed) {
			t.Errorf("%q has key %q, but %q has %q", plain, Key(plain), dressed, Key(dressed))
		}
	}
}

func BenchmarkKey(b *testing.B) {
	for b.Loop() {
		Key("http://www.example.com/docs/15/sql-createtable.html?lang=en")
	}
}

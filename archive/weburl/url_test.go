package weburl_test

import (
	"testing"

	"sitewarc/archive/weburl"
)

func TestURLIdentity(t *testing.T) {
	for url, want := range map[string]string{
		"HTTP://Example.COM:80":            "http://example.com/",
		"https://example.com:443?Q=%e9#x":  "https://example.com/?Q=%e9",
		"http://Me@example.com:81/Wiki//.": "http://Me@example.com:81/Wiki//.",
		"http://[::1]:80/":                 "http://[::1]/",
	} {
		if got := weburl.Normal(url); got != want {
			t.Errorf("NormalURL(%q) = %q, want %q", url, got, want)
		}
	}
	if got, want := weburl.Key("http://EXAMPLE.com"), "9c17e047f58f9220a7008d4f18152fee4d111d14"; got != want {
		t.Errorf("URLKey = %s, want %s", got, want)
	}
	if got, want := weburl.TargetURI("http://bücher.example/a b\r\n\xe9%e9#x"), "http://xn--bcher-kva.example/a%20b%0D%0A%E9%e9"; got != want {
		t.Errorf("TargetURI = %s, want %s", got, want)
	}
}

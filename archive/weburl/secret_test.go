package weburl_test

import (
	"strings"
	"testing"

	"sitewarc/archive/weburl"
)

func TestSecretNames(t *testing.T) {
	for want, names := range map[bool]string{
		true: `password user[password] password_confirmation passwrd pwd pass1 wpPassword vb_login_md5password otp
			token access_token wpLoginToken _xfToken csrfmiddlewaretoken csrfKey _wpnonce sectok client_secret apiKey
			Authorization X-Auth-Token X-Api-Key X-XSRF-TOKEN`,
		false: "q user author compass passenger key token_type tokenizer pageToken next_token Access-Control-Allow-Credentials WWW-Authenticate",
	} {
		for name := range strings.FieldsSeq(names) {
			if weburl.IsSecretName(name) != want {
				t.Errorf("IsSecretName(%s) is %t", name, !want)
			}
		}
	}
}

func TestRedactQuery(t *testing.T) {
	for url, want := range map[string]string{
		"http://h/login?u=ann&user%5Bpass%5D=a;b=c&next=1": "http://h/login?u=ann&user%5Bpass%5D=REDACTED&next=1",
		"http://h/cb#access_token=0123456789&state=x":      "http://h/cb#access_token=REDACTED&state=x",
		"http://h/?action=x;token=0123456789":              "http://h/?action=x;token=REDACTED",
		"http://h/price?token=ETH&password=":               "http://h/price?token=ETH&password=",
	} {
		if got := weburl.RedactQuery(url); got != want {
			t.Errorf("%s gives %s", url, got)
		}
	}
}

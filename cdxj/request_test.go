package cdxj_test

import (
	"strings"
	"testing"

	"sitewarc/cdxj"
)

// The keys are those that pywb 2.10 computes.
func TestRequestKeys(t *testing.T) {
	const form, parts = "application/x-www-form-urlencoded", "--b\r\nContent-Disposition: form-data; name=\"q\"\r\n\r\nsea star\r\n--b--\r\n"
	for _, c := range []struct{ method, contentType, body, want string }{
		{"GET", form, "a=1", ""},
		{"HEAD", "", "", "?__wb_method=head"},
		{"DELETE", form, "a=1", "?__wb_method=delete"},
		{"POST", form, "", "?__wb_method=post"},
		{"POST", form, "test=A+b&foo=%C3%A9%", "?__wb_method=post&foo=%c3%a9%25&test=a%20b"},
		{"POST", form, "\xff", "?__wb_method=post&__wb_post_data=/w=="},
		{"POST", "multipart/form-data; boundary=b", parts, "?__wb_method=post&q=sea+star"},
		{"PUT", "application/json", `{"a":[1,2.0,{"a":0.5}],"b":{"c":null},"d":true,"e":""}`, "?__wb_method=put&a=1&a.2_=2&a.3_=0.5&c=null&d=true&e="},
		{"POST", "application/json", "{", "?__wb_method=post"},
		{"POST", "text/plain", `{"q":"x y"}`, "?__wb_method=post&q=x+y"},
		{"POST", "text/plain", "hi", "?__wb_method=post&__wb_post_data=agk="},
		{"POST", form, "a=" + strings.Repeat("x", 5000), "?__wb_method=post&a=" + strings.Repeat("x", 4094)},
	} {
		request := cdxj.RequestOf(c.method, c.contentType, []byte(c.body))
		if got := cdxj.Key(request.URL("http://a.test/p")); got != "test,a)/p"+c.want {
			t.Errorf("%s %s %.40q has the key %.80s, want %.80s", c.method, c.contentType, c.body, got, c.want)
		}
	}
}

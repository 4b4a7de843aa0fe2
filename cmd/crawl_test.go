package cmd_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/rogpeppe/go-internal/testscript"

	"sitewarc/fixtures/forum"
)

// live VAR [FILE] starts a site and sets a variable to its URL. It is the forum, or
// else has only a first page: FILE, with its variables expanded.
func live(ts *testscript.TestScript, _ bool, args []string) {
	var site http.Handler = forum.New(3)
	if len(args) > 1 {
		page, mux := os.Expand(ts.ReadFile(args[1]), ts.Getenv), http.NewServeMux()
		mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page) })
		site = mux
	}
	server := httptest.NewServer(site)
	ts.Defer(server.Close)
	ts.Setenv(args[0], server.URL)
}

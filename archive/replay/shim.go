package replay

import (
	"cmp"
	_ "embed" // for the assets
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

var (
	//go:embed assets/shim.js
	sharedShim string
	//go:embed assets/shim-document.js
	documentShim string
	//go:embed assets/shim-window.js
	windowShim string
)

// shimFolder is the one folder of a replay origin that is not the archived site's.
const (
	shimFolder     = "/.sitewarc/"
	shimPath       = shimFolder + "shim.js"
	workerShimPath = shimFolder + "worker.js"
)

// shim returns a script that runs the given parts for this origin.
func (x *exchange) shim(parts ...string) string {
	settings, _ := json.Marshal(map[string]string{ // strings cannot fail
		"own": x.origin.String(), "archived": x.origin.archived(), "date": cmp.Or(x.origin.date, latestDate), "key": x.origin.key,
	})
	return fmt.Sprintf("(settings => {\n%s})(%s);\n", strings.Join(parts, ""), settings)
}

// serveShimFolder serves the shims, and redirects the shim's imports of
// /.sitewarc/https/host/path, since an import map cannot compute an origin.
func (x *exchange) serveShimFolder() {
	x.confineScripted()
	scheme, rest, _ := strings.Cut(strings.TrimPrefix(pathAndQuery(x.r.URL), shimFolder), "/")
	switch {
	case x.r.URL.Path == shimPath:
		x.sendShim(sharedShim, documentShim, windowShim)
	case x.r.URL.Path == workerShimPath:
		x.sendShim(sharedShim)
	case scheme == "http" || scheme == "https":
		url := scheme + "://" + rest
		if _, archived, ok := x.keys.archivedURL(url); ok {
			url = archived
		}
		x.w.Header().Set("Location", x.link(url))
		x.w.WriteHeader(http.StatusTemporaryRedirect)
	default:
		http.NotFound(x.w, x.r)
	}
}

func (x *exchange) sendShim(parts ...string) {
	x.w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
	x.w.Header().Set("Cache-Control", "private, max-age=86400") // the next server has other origins
	_, _ = io.WriteString(x.w, x.shim(parts...))
}

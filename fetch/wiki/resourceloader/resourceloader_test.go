package resourceloader_test

import (
	"strings"
	"testing"

	"sitewarc/fetch/wiki/resourceloader"
)

// An extension's module may depend, by name, on one of an extension that is not installed.
func TestADependencyThatIsNotRegistered(t *testing.T) {
	const startup = `baseModules=["jquery"],reqBase={"skin":"vector"},maxQueryLength:2000,
		mw.loader.addSource({"local":"/w/load.php"});mw.loader.register([["jquery","a"],["site","b",[2]],["util","c"],
		["ext.cite.editor","d",[2,"ext.absent"]]]);`
	urls := resourceloader.ScriptURLs([]byte(startup), &resourceloader.Modules{Wanted: []string{"site"}})
	if len(urls) != 1 || !strings.HasPrefix(urls[0], "/w/load.php?modules=jquery%2Csite%2Cutil&skin=vector&version=") {
		t.Errorf("the scripts are %q", urls)
	}
}

package textfile_test

import (
	"strings"
	"testing"

	"sitewarc/archive/textfile"
)

func TestRead(t *testing.T) {
	full := strings.Repeat("a", 1<<20)
	for file, want := range map[string]string{"\ufeffé": "é", "\xff\xfe\xe9\x00": "é", "caf\xe9": "caf\xe9", "": "", full: full} {
		if got, err := textfile.Read(strings.NewReader(file), 1); got != want || err != nil {
			t.Errorf("%.20q gives %.20q and %v, want %.20q", file, got, err, want)
		}
	}
	if _, err := textfile.Read(strings.NewReader(full+"a"), 1); err == nil || !strings.Contains(err.Error(), "1 MiB") {
		t.Errorf("a file over the limit gives %v", err)
	}
}

package resume

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestOpenKeepsItsSettingsAndItsPath(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a #b %41.sqlite")
	db, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	// SQLite ignores a pragma that it does not know, so read them back.
	for pragma, want := range map[string]string{"journal_mode": "wal", "synchronous": "2", "busy_timeout": "30000", "user_version": "2"} {
		if got, err := scalar[string](db.tx.Queries, "PRAGMA "+pragma); got != want {
			t.Errorf("%s is %q, %v; want %q", pragma, got, err, want)
		}
	}
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 || entries[0].Name() != filepath.Base(path) {
		t.Errorf("files: %v", entries)
	}
}

func TestOtherFormatsAreRefused(t *testing.T) {
	for change, want := range map[string]error{"PRAGMA user_version = 3": ErrNewer, "PRAGMA application_id = 0": ErrForeign} {
		path := filepath.Join(t.TempDir(), "state.sqlite")
		db, err := Open(path)
		if err == nil {
			err = errors.Join(db.Update(func(tx *Tx) error { return tx.exec(change) }), db.Close())
		}
		if err != nil {
			t.Fatal(err)
		}
		for _, open := range []func(string) (*DB, error){Open, OpenReadOnly} {
			if _, err := open(path); !errors.Is(err, want) {
				t.Errorf("after %s: %v", change, err)
			}
		}
	}
}

// The first opening has a filter, and the second has none.
func TestCapturesAreFoundWithAndWithoutTheSieve(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.sqlite")
	stored, other := URL{"example,a)/", "a"}, URL{"example,b)/", "b"}
	for _, first := range []bool{true, false} {
		db, err := Open(path)
		if err == nil && first {
			err = db.Update(func(tx *Tx) error {
				w := &WARC{Name: "a.warc.gz"}
				return errors.Join(tx.SaveWARC(w), tx.AddRecord(&Record{WARC: w.ID, SURT: stored.SURT, URLKey: stored.Key, Timestamp: "2001", Serial: 1, Digest: "x"}))
			})
		}
		if err != nil {
			t.Fatal(err)
		}
		for _, test := range []struct {
			url               URL
			timestamp, digest string
			want              bool
		}{{stored, "2001", "", true}, {stored, "2002", "", false}, {other, "2001", "x", true}, {other, "2001", "y", false}} {
			if got, err := db.Resembles(test.url, test.timestamp, test.digest); got != test.want || err != nil {
				t.Errorf("%+v: %t, %v", test, got, err)
			}
		}
		captures := 0
		for range db.CapturesOf(stored) {
			captures++
		}
		spellings, err := db.Spellings(stored.SURT)
		if err = errors.Join(err, db.Close()); err != nil || captures != 1 || len(spellings) != 1 || (db.filter != nil) != first {
			t.Errorf("%d captures, spellings %v, %v", captures, spellings, err)
		}
	}
}

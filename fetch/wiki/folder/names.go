package folder

import (
	"bufio"
	"bytes"
	"database/sql"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	_ "modernc.org/sqlite" // the driver

	"sitewarc/archive/disk"
)

// names tells which title has a name, where the name alone does not: for substitutes,
// and for all names on a file system that folds case. There may be millions, so it is
// a temporary database, which SQLite removes however the process ends.
type names struct{ db *sql.DB }

func newNames() (names, error) {
	db, err := sql.Open("sqlite", "")
	if err != nil {
		return names{}, err
	}
	db.SetMaxOpenConns(1) // each connection would have a database of its own
	_, err = db.Exec(`PRAGMA journal_mode = OFF;
		CREATE TABLE names (name TEXT PRIMARY KEY COLLATE NOCASE, title TEXT) WITHOUT ROWID`)
	if err != nil {
		return names{}, errors.Join(err, db.Close())
	}
	return names{db}, nil
}

// titleOf returns the title whose name is this one in any case, or "".
func (n names) titleOf(name string) (title string, err error) {
	err = n.db.QueryRow(`SELECT title FROM names WHERE name = ?`, name).Scan(&title)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return title, err
}

func (n names) add(e entry) (isNew bool, err error) {
	result, err := n.db.Exec(`INSERT OR IGNORE INTO names VALUES (?, ?)`, e.Name, e.Title)
	if err != nil {
		return false, err
	}
	added, err := result.RowsAffected()
	return added > 0, err
}

// entry is a line of the manifest.
type entry struct {
	Title string `json:"title"`
	Name  string `json:"name"`
}

func writeLine(w io.Writer, value any) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	return enc.Encode(value)
}

func (f *Folder) manifest() string { return f.dir + ".manifest.jsonl" }

// loadNames skips lines of the manifest that are not valid, such as one torn by
// a crash. [Folder.Holds] puts back any that is missing.
func (f *Folder) loadNames() error {
	if f.limits.foldsCase {
		for name, err := range entriesOf(f.dir) {
			if title, ok := titleNamed(name); ok && err == nil {
				_, err = f.names.add(entry{title, name})
			}
			if err != nil {
				return err
			}
		}
	}
	file, err := os.Open(f.manifest())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		var e entry
		if json.Unmarshal(lines.Bytes(), &e) == nil && e.Name == substitute(e.Title) {
			if _, err := f.names.add(e); err != nil {
				return err
			}
		}
	}
	return lines.Err()
}

// register notes that a title has a name. A substitute is durable in the manifest on
// return, so that no directory is made whose title could be lost.
func (f *Folder) register(e entry) error {
	substituted := strings.Contains(e.Name, mark)
	if !substituted && !f.limits.foldsCase {
		return nil
	}
	if isNew, err := f.names.add(e); !isNew || !substituted {
		return err
	}
	return appendLine(f.fs, f.manifest(), e)
}

// appendLine adds a line of JSON to a file, durably. It does not continue one that a crash has torn.
func appendLine(fsys disk.FS, path string, value any) error {
	return fsys.Step(disk.OpWrite, path, func() error {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
		if err != nil {
			return err
		}
		var line bytes.Buffer
		if info, err := file.Stat(); err == nil && info.Size() > 0 {
			last := make([]byte, 1)
			if _, err := file.ReadAt(last, info.Size()-1); err != nil || last[0] != '\n' {
				line.WriteByte('\n')
			}
		}
		if err = writeLine(&line, value); err == nil {
			_, err = file.Write(line.Bytes())
		}
		return errors.Join(err, file.Sync(), file.Close())
	})
}

// rewriteManifest leaves one line for each substitute in use, and no file if there is none.
func (f *Folder) rewriteManifest() error {
	rows, err := f.names.db.Query(`SELECT title, name FROM names WHERE instr(name, ?) ORDER BY name`, mark)
	if err != nil {
		return err
	}
	defer rows.Close()
	errEmpty := errors.New("no substitute is in use")
	err = f.fs.Replace(f.manifest(), func(w io.Writer) error {
		outcome := errEmpty
		for rows.Next() {
			var e entry
			if err := rows.Scan(&e.Title, &e.Name); err != nil {
				return err
			}
			if _, err := os.Lstat(f.path(e.Name)); errors.Is(err, fs.ErrNotExist) {
				continue
			}
			if outcome = writeLine(w, e); outcome != nil {
				return outcome
			}
		}
		if err := rows.Err(); err != nil {
			return err
		}
		return outcome
	})
	if errors.Is(err, errEmpty) {
		return f.fs.Remove(f.manifest())
	}
	return err
}

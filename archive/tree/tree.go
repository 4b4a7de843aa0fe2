// Package tree is the capture tree: <url_key>/<timestamp>.body beside
// <timestamp>.meta.json, for tools that do not read WARC.
package tree

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"sitewarc/archive/disk"
)

// The endings of a capture's two files.
const (
	BodySuffix = ".body"
	MetaSuffix = ".meta.json"
)

// Meta is the content of a .meta.json file.
type Meta struct {
	URL         string      `json:"url"`
	Timestamp   string      `json:"timestamp"`
	Status      int         `json:"status"`
	MIME        string      `json:"mime"`
	Headers     [][2]string `json:"headers"`
	Size        int64       `json:"size"`         // of the .body
	Digest      string      `json:"digest"`       // of the payload as the WARC holds it
	DigestCheck string      `json:"digest_check"` // against the source's: match, mismatch or none
	Truncated   bool        `json:"truncated"`
	Collection  string      `json:"collection"`
	SourceURL   string      `json:"source_url"`
	FetchedAt   string      `json:"fetched_at"`
	RevisitOf   *Original   `json:"revisit_of"`
	DecodeError string      `json:"decode_error,omitempty"` // why the .body is not the whole decoded payload
}

// Original names the capture whose payload a revisit shares.
type Original struct {
	URL       string `json:"url"`
	Timestamp string `json:"timestamp"`
}

// Name is a capture's path in the tree, without an ending.
type Name string

// NameOf names the serial-th capture, from 1, that a URL has in one second.
func NameOf(urlKey, timestamp string, serial int) Name {
	if serial > 1 {
		timestamp += "-" + strconv.Itoa(serial)
	}
	return Name(filepath.Join(urlKey, timestamp))
}

// Tree is a capture tree on disk. What it writes is durable only after
// [disk.FS.SyncAll].
type Tree struct {
	Dir string
	FS  disk.FS
}

// Body returns the path of a capture's .body file.
func (t Tree) Body(name Name) string { return filepath.Join(t.Dir, string(name)) + BodySuffix }

// Meta returns the path of a capture's .meta.json file.
func (t Tree) Meta(name Name) string { return filepath.Join(t.Dir, string(name)) + MetaSuffix }

// WriteBody gives a capture the body that write produces.
func (t Tree) WriteBody(name Name, write func(io.Writer) error) error {
	if err := t.makeFolder(name); err != nil {
		return err
	}
	return t.FS.WriteLazily(t.Body(name), write)
}

// LinkBody gives a capture the body of another, and returns its size. It fails
// where the file system has no hard links, or the file has too many.
func (t Tree) LinkBody(name, same Name) (int64, error) {
	info, err := os.Stat(t.Body(same))
	if err != nil {
		return 0, err
	}
	if err := t.makeFolder(name); err != nil {
		return 0, err
	}
	return info.Size(), t.FS.Link(t.Body(same), t.Body(name))
}

// WriteMeta describes a capture that has its body.
func (t Tree) WriteMeta(name Name, meta *Meta) error {
	return t.FS.WriteLazily(t.Meta(name), func(w io.Writer) error {
		enc := json.NewEncoder(w)
		enc.SetEscapeHTML(false)
		return enc.Encode(meta)
	})
}

// Remove deletes a capture's files, and its URL's folder if they were the last.
func (t Tree) Remove(name Name) error {
	if err := errors.Join(t.FS.Remove(t.Meta(name)), t.FS.Remove(t.Body(name))); err != nil {
		return err
	}
	_ = os.Remove(filepath.Dir(t.Body(name))) // fails while it holds others
	return nil
}

func (t Tree) makeFolder(name Name) error {
	folder := filepath.Dir(t.Body(name))
	if err := os.Mkdir(folder, 0o777); err == nil || errors.Is(err, fs.ErrExist) {
		return nil // one call, where MkdirAll makes three
	}
	return os.MkdirAll(folder, 0o777)
}

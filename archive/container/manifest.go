package container

import (
	"archive/zip"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"sitewarc/archive/parallel"
	"sitewarc/archive/record"
)

const (
	manifestName       = "datapackage.json"
	manifestDigestName = "datapackage-digest.json"
	maxManifest        = 64 << 20
)

// A manifest is what we read of a WACZ's datapackage.json.
type manifest struct {
	Resources []resource `json:"resources"`
}

// A resource is a file as a WACZ's manifest lists it.
type resource struct {
	Path  string `json:"path"`
	Hash  string `json:"hash"` // with its algorithm in front
	Bytes *int64 `json:"bytes"`

	// Version 1.0 of the format has these instead.
	Hashing string `json:"hashing"`
	Stats   struct {
		Hash  string `json:"hash"`
		Bytes *int64 `json:"bytes"`
	} `json:"stats"`
}

// digest names the algorithm, which a hash without one implies by its length.
func (r resource) digest() string {
	hash := cmp.Or(r.Hash, r.Stats.Hash)
	if strings.Contains(hash, ":") {
		return hash
	}
	return cmp.Or(r.Hashing, map[int]string{32: "md5", 40: "sha1", 64: "sha256"}[len(hash)]) + ":" + hash
}

// A Fault is something wrong with one file in a WACZ.
type Fault struct {
	Path    string // the WACZ's, and then the file's in it
	Problem string
	// Unchecked says that the file may be sound, but nothing vouches for it.
	Unchecked bool
}

// CheckManifest compares the files of a WACZ, and of the packages in it, with the hashes
// that their manifests list. It finds nothing in any other format.
func (f *File) CheckManifest(ctx context.Context) (faults []Fault, err error) {
	for _, z := range f.packages {
		c := newManifestCheck(ctx, z)
		if err := c.check(); err != nil {
			return nil, err
		}
		faults = append(faults, c.faults...)
	}
	return faults, nil
}

// missingFile returns damage if the package lacks a file of records that its manifest lists.
// It leaves all other faults to [File.CheckManifest].
func (z *zipFile) missingFile() error {
	var m manifest
	c := newManifestCheck(context.Background(), z)
	if c.files[manifestName] != nil && c.decode(manifestName, &m) {
		for _, r := range m.Resources {
			if IsFileName(r.Path) && c.files[r.Path] == nil {
				return &record.DamageError{Path: z.path, Cause: fmt.Errorf("it lacks %q, which its manifest lists", r.Path)}
			}
		}
	}
	return nil
}

type manifestCheck struct {
	*zipFile
	ctx    context.Context
	files  map[string]*zip.File
	faults []Fault
}

func newManifestCheck(ctx context.Context, z *zipFile) *manifestCheck {
	c := &manifestCheck{zipFile: z, ctx: ctx, files: map[string]*zip.File{}}
	for _, file := range c.File {
		c.files[file.Name] = file
	}
	return c
}

func (c *manifestCheck) check() error {
	if c.files[manifestName] == nil {
		c.faults = append(c.faults, Fault{c.path, "the package has no " + manifestName + ", so it lists no hashes", true})
		return nil
	}
	var m manifest
	if !c.decode(manifestName, &m) {
		return nil
	}
	var itself resource
	if c.files[manifestDigestName] != nil && c.decode(manifestDigestName, &itself) {
		itself.Path = manifestName
		if err := c.checkResource(itself, manifestDigestName); err != nil {
			return err
		}
	}
	listed := map[string]bool{}
	for _, r := range m.Resources {
		listed[r.Path] = true
		if err := c.checkResource(r, manifestName); err != nil {
			return err
		}
	}
	for _, file := range c.File {
		if IsFileName(file.Name) && !listed[file.Name] {
			c.faults = append(c.faults, Fault{c.pathOf(file.Name), "the file is not listed in " + manifestName, true})
		}
	}
	return nil
}

func (c *manifestCheck) damaged(name, format string, args ...any) {
	c.faults = append(c.faults, Fault{Path: c.pathOf(name), Problem: fmt.Sprintf(format, args...)})
}

// decode reads a JSON file, and reports whether it could.
func (c *manifestCheck) decode(name string, value any) bool {
	text, err := c.files[name].Open()
	if err == nil {
		defer text.Close()
		err = json.NewDecoder(io.LimitReader(text, maxManifest)).Decode(value)
	}
	if err != nil {
		c.damaged(name, "the file cannot be read (%v)", err)
	}
	return err == nil
}

func (c *manifestCheck) checkResource(r resource, list string) error {
	file := c.files[r.Path]
	if file == nil {
		c.damaged(r.Path, "the file is missing, though %s lists it", list)
		return nil
	}
	if size := cmp.Or(r.Bytes, r.Stats.Bytes); size != nil && uint64(*size) != file.UncompressedSize64 {
		c.damaged(r.Path, "the file has %d bytes, but %s lists %d", file.UncompressedSize64, list, *size)
		return nil
	}
	matches := false
	text, err := file.Open()
	if err == nil {
		defer text.Close()
		matches, err = record.HasDigest(parallel.Interruptible(c.ctx, text), r.digest())
	}
	switch _, system := errors.AsType[*fs.PathError](err); {
	case system || c.ctx.Err() != nil:
		return cmp.Or(c.ctx.Err(), err)
	case errors.Is(err, record.ErrUnknownDigest):
		c.faults = append(c.faults, Fault{c.pathOf(r.Path), list + " lists no hash of a known kind for the file", true})
	case !matches:
		c.damaged(r.Path, "the file does not match its hash in %s", list)
	}
	return nil
}

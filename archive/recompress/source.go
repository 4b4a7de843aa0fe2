package recompress

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"sitewarc/archive/container"
	"sitewarc/archive/layout"
	"sitewarc/archive/record"
	"sitewarc/archive/site"
)

// source is a WARC to recompress.
type source struct {
	layout.WARC
	pack    *packFile // nil unless it is a member of one
	size    int64     // as stored; for a member, its share of the pack
	target  string    // the path of its copy, or in a pack, the path that the copy stands for
	counted int64     // towards the progress
}

// A packFile is a pack that is read from. Its members are unpacked together, when the
// first is needed, since any block may hold records of them all.
type packFile struct {
	ratio float64 // of its stored bytes to its uncompressed ones
	dir   string  // of the unpacked members, once that was tried
	err   error
}

// newSource also adds the WARC to the total.
func (r *run) newSource(w layout.WARC) (*source, error) {
	info, err := os.Stat(w.File())
	if err != nil {
		return nil, err
	}
	src := &source{WARC: w, size: info.Size(), pack: r.packs[w.Pack]}
	if w.Pack != "" && src.pack == nil {
		var total int64
		for _, other := range layout.WARCsIn(w.Pack, w.Collection) {
			total += other.Member.Size
		}
		src.pack = &packFile{ratio: float64(info.Size()) / float64(max(total, 1))}
		r.packs[w.Pack] = src.pack
	}
	if src.pack != nil {
		src.size = int64(src.pack.ratio * float64(w.Member.Size))
	}
	r.total += src.size
	return src, nil
}

// open returns the WARC as a file, and a function that closes it. That of a member is
// then deleted, so a source is opened only once.
func (src *source) open(ctx context.Context, tempDir string) (f *container.File, release func(), err error) {
	path := src.Path
	if p := src.pack; p != nil {
		if p.dir == "" {
			if p.dir, p.err = os.MkdirTemp(tempDir, "unpacked-"); p.err == nil {
				p.err = blameSource(unpack(ctx, src.Pack, p.dir))
			}
		}
		if p.err != nil {
			return nil, nil, p.err
		}
		path = memberPath(p.dir, src.Number)
	}
	if f, err = container.Open(path); err != nil {
		return nil, nil, refusal{err}
	}
	return f, func() {
		_ = f.Close() // it was only read
		if src.pack != nil {
			_ = os.Remove(path) // the temporary folder is emptied anyway
		}
	}, nil
}

// checkRead refuses a source whose records, as they were read, are none or not the
// ones that were packed.
func (src *source) checkRead(all record.Fingerprint, uncompressed int64) error {
	if uncompressed == 0 {
		return refuse("%s holds no records", src.Path)
	}
	if src.pack != nil && all != src.Member.Fingerprint {
		return refuse("%s does not give %s back as it was packed", src.Pack, src.Member.Name)
	}
	return nil
}

// fingerprintOf returns that of a WARC's records, which a pack has noted for its members.
func fingerprintOf(ctx context.Context, w layout.WARC) (record.Fingerprint, error) {
	if w.Pack != "" {
		return w.Member.Fingerprint, nil
	}
	return site.ReadBack(ctx, w.Path, nil)
}

func memberPath(dir string, number int) string {
	return filepath.Join(dir, strconv.Itoa(number)+".warc")
}

// unpack writes each member of a pack into dir, uncompressed. It decodes the pack once,
// and puts each record straight into its old place.
func unpack(ctx context.Context, path, dir string) (err error) {
	f, err := container.Open(path)
	if err != nil {
		return refusal{err}
	}
	defer f.Close()
	members := make([]*os.File, len(f.Members()))
	for i := range members {
		if members[i], err = os.Create(memberPath(dir, i)); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, members[i].Close()) }()
	}
	return eachPacked(ctx, f, dir, func(origin container.Origin, rec *recordCopy) error {
		_, err := rec.Bytes.WriteTo(io.NewOffsetWriter(members[origin.Member], origin.Offset))
		return err
	})
}

// eachPacked passes every record of a pack to use, with its origin. Damage is an error.
func eachPacked(ctx context.Context, f *container.File, tempDir string, use func(container.Origin, *recordCopy) error) error {
	if f.Members() == nil {
		return &record.DamageError{Path: f.Path(), Cause: errors.New("it has no list of contents")}
	}
	origins := f.Origins()
	for rec, err := range container.Copies(ctx, f, tempDir, func(*record.Record) (struct{}, error) { return struct{}{}, nil }) {
		if err != nil {
			return err
		}
		if rec.Damage != nil {
			return rec.Damage
		}
		origin, err := origins.Next(rec.Bytes.Size())
		if err == nil {
			err = use(origin, rec)
		}
		if err := errors.Join(err, rec.Close()); err != nil {
			return err
		}
	}
	return nil
}

package container

import (
	"bytes"
	"path/filepath"
	"strings"

	"sitewarc/archive/record"
)

// Format is how a file stores its records.
type Format int

// The formats that [Open] reads.
const (
	Plain Format = iota
	Gzip
	Zstd
	Solid // a pack in zstd blocks, with an index
	Max   // a pack in large kanzi blocks
	WACZ  // a ZIP file that holds WARCs
)

// IsPack reports whether files of the format hold the records of several WARCs in blocks.
func (f Format) IsPack() bool { return f == Solid || f == Max }

// MaxEnding follows ".warc" in the name of a [Max] file.
const MaxEnding = ".knz.tar"

const (
	gzipMagic = "\x1f\x8b\x08"
	zstdMagic = "\x28\xb5\x2f\xfd"
	zipMagic  = "PK\x03\x04"
	// sniffLength is how many of a file's first bytes tell its format.
	sniffLength = 32
)

// sniff takes a [Solid] file for the zstd that it also is.
func sniff(head []byte) (f Format, known bool) {
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case starts(gzipMagic):
		return Gzip, true
	case starts(zstdMagic), isSkippableFrame(head):
		return Zstd, true
	case starts(maxMagic):
		return Max, true
	case starts(zipMagic):
		return WACZ, true
	}
	return Plain, starts(record.WARCMagic) || starts(record.ARCMagic)
}

func formatByName(path string) (f Format, known bool) {
	name := strings.TrimSuffix(strings.ToLower(path), ".open")
	if filepath.Ext(name) == ".wacz" {
		return WACZ, true
	}
	if stem, found := strings.CutSuffix(name, ".gz"); found {
		f, name = Gzip, stem
	} else if stem, found := strings.CutSuffix(name, ".zst"); found {
		f, name = Zstd, stem
	} else if stem, found := strings.CutSuffix(name, MaxEnding); found {
		f, name = Max, stem
	}
	return f, filepath.Ext(name) == ".warc" || filepath.Ext(name) == ".arc"
}

// IsFileName reports whether name is that of a file of records: a WARC or an ARC in
// any format, sealed or still ending in ".open", or a WACZ.
func IsFileName(name string) bool {
	_, known := formatByName(name)
	return known
}

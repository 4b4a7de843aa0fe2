package container

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"path/filepath"
	"slices"

	"sitewarc/archive/record"
)

// A pack holds the records of several WARCs, its members, in any order. Its blocks form
// three series: the records, their index, and their origins. After them comes the list
// of contents, and a footer that leads to it. docs/format.md has the bytes.

// Member describes one of the WARCs in a pack.
type Member struct {
	Name        string             `json:"name"` // a relative path with slashes, without the ending of a compression
	Size        int64              `json:"size"` // uncompressed
	Fingerprint record.Fingerprint `json:"fingerprint"`
}

// Origin is the place of a record in its member's uncompressed bytes.
type Origin struct {
	Member int
	Offset int64
}

// contents is the list at the end of a pack.
type contents struct {
	Version  int      `json:"version"`
	Members  []Member `json:"members"`
	Records  []block  `json:"records"`
	Index    []block  `json:"index,omitempty"`
	IndexCRC uint32   `json:"index_crc,omitempty"` // of the stored bytes of those blocks
	Origins  []block  `json:"origins"`
}

const (
	packVersion = 1
	// footerMagic ends a pack, after the length of its stored contents.
	footerMagic = "sitewarc"
	footerSize  = 4 + len(footerMagic)
	// footerSearch covers the zeros that end a tar file.
	footerSearch = 4 << 10
	maxContents  = 64 << 20

	// keptBlocks is enough for readers on both sides of a boundary, the block that is
	// decoded ahead of them, and one revisit's original.
	keptBlocks      = 4
	keptIndexBlocks = 8
)

var errContents = errors.New("the list of contents at the end of this pack is damaged or missing")

// openPack reads the contents of a pack, and leaves any other zstd file as it is. Without
// its contents, a solid pack can still be read as the zstd stream that it is.
func (f *File) openPack(head []byte) error {
	c, err := f.readContents()
	switch {
	case errors.Is(err, errContents):
		if f.format == Max || bytes.HasPrefix(head, solidHeader()) {
			f.flaw = &record.DamageError{Path: f.path, Offset: f.size, Cause: err}
		}
		if f.format == Max {
			f.flaw.Offset, f.records = 0, newBlocks(f.data, nil, nil, 1)
		}
	case err != nil:
		return err
	case f.format == Max:
		f.contents, f.records = c, newBlocks(f.data, c.Records, decodeKanzi, maxWorkers()+1)
	default:
		f.format, f.contents, f.records = Solid, c, newBlocks(f.data, c.Records, newBlockDecoder(), keptBlocks)
	}
	return nil
}

func (f *File) readContents() (*contents, error) {
	tail := make([]byte, min(f.size, footerSearch))
	start := f.size - int64(len(tail))
	if _, err := io.ReadFull(io.NewSectionReader(f.data, start, f.size), tail); err != nil {
		return nil, err
	}
	tail = bytes.TrimRight(tail, "\x00")
	if len(tail) < footerSize || !bytes.HasSuffix(tail, []byte(footerMagic)) {
		return nil, errContents
	}
	end := start + int64(len(tail)-footerSize)
	length := int64(binary.LittleEndian.Uint32(tail[len(tail)-footerSize:]))
	if length > min(end, maxContents) {
		return nil, errContents
	}
	stored := make([]byte, length)
	if _, err := f.data.ReadAt(stored, end-length); err != nil {
		return nil, err
	}
	var c contents
	text, err := decompressFrame(stored, maxContents)
	if err != nil || json.Unmarshal(text, &c) != nil {
		return nil, errContents
	}
	if c.Version > packVersion {
		return nil, fmt.Errorf("%s was packed by a later release of sitewarc", f.path)
	}
	if !c.plausible(f.size) {
		return nil, errContents
	}
	return &c, nil
}

// plausible keeps a made-up list from asking for any amount of memory, or naming any path.
func (c *contents) plausible(fileSize int64) bool {
	badBlock := func(b block) bool {
		return b.Offset < 0 || b.Stored <= 0 || b.Stored > min(fileSize-b.Offset, 2*maxBlockSize) || b.Size <= 0 || b.Size > maxBlockSize
	}
	badMember := func(m Member) bool { return m.Size < 0 || !filepath.IsLocal(filepath.FromSlash(m.Name)) }
	return !slices.ContainsFunc(slices.Concat(c.Records, c.Index, c.Origins), badBlock) && !slices.ContainsFunc(c.Members, badMember)
}

// Members returns the WARCs that a pack holds, and nil for any other file.
func (f *File) Members() []Member {
	if f.contents == nil {
		return nil
	}
	return f.contents.Members
}

// Index returns the sorted CDXJ lines that a pack holds for its records. They name no
// file. It returns nil if there are none, or if they are damaged; a scan can make them again.
func (f *File) Index() *io.SectionReader {
	if f.format != Solid {
		return nil
	}
	sum := crc32.NewIEEE()
	for _, b := range f.contents.Index {
		if _, err := record.Pour(sum, io.NewSectionReader(f.data, b.Offset, b.Stored)); err != nil {
			return nil
		}
	}
	if sum.Sum32() != f.contents.IndexCRC {
		return nil
	}
	index := newBlocks(f.data, f.contents.Index, newBlockDecoder(), keptIndexBlocks)
	return io.NewSectionReader(index, 0, index.size())
}

// Origins reads where the records of a pack came from, in the order of a scan. Each is
// stored as the number of its member, and its distance from the end of that member's
// record before it.
type Origins struct {
	file *File
	text *bufio.Reader
	ends []int64
}

// Origins returns those of f, which must have [File.Members].
func (f *File) Origins() *Origins {
	origins := newBlocks(f.data, f.contents.Origins, newBlockDecoder(), 1)
	return &Origins{f, bufio.NewReader(io.NewSectionReader(origins, 0, origins.size())), make([]int64, len(f.contents.Members))}
}

// HasSoundOrigins reports whether the origins of f, which must have [File.Members], can be read.
func (f *File) HasSoundOrigins() bool {
	_, err := io.Copy(io.Discard, f.Origins().text)
	return err == nil
}

// Next returns the origin of the next record, which has size bytes with its closing newlines.
func (o *Origins) Next(size int64) (Origin, error) {
	member, memberErr := binary.ReadUvarint(o.text)
	distance, err := binary.ReadVarint(o.text)
	if err = errors.Join(memberErr, err); err == nil && member < uint64(len(o.ends)) {
		offset := o.ends[member] + distance
		if offset >= 0 && offset <= o.file.contents.Members[member].Size-size {
			o.ends[member] = offset + size
			return Origin{int(member), offset}, nil
		}
	}
	return Origin{}, &record.DamageError{Path: o.file.path, Cause: errors.New("the list of its records' origins is damaged")}
}

package reader

import (
	"context"
	"errors"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"sync"

	"sitewarc/archive/container"
	"sitewarc/archive/record"
)

// A segmentJoiner puts together records that a crawler split to keep its files small. The
// first segment is the capture, and the rest are continuation records, perhaps in other
// files. No index lists those, so the first join reads every file.
type segmentJoiner struct {
	mu       sync.Mutex
	segments map[string]map[int]segment // by the first segment's ID and their number; nil until found
	joined   map[string]int64           // by the same ID, the offset of the whole record in temp
	temp     *os.File
	file     *container.File // reads temp
}

// A segment is where a continuation record is.
type segment struct {
	origin   string
	number   int
	last     bool
	cut      string // why the whole record was truncated, if it was
	length   int64
	path     string
	position int64
}

// join returns the whole record of which first is the start, or first itself if a segment is missing.
func (j *segmentJoiner) join(r *Reader, first *StoredRecord) (*StoredRecord, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	id := bareID(first.Header.Get("WARC-Record-ID"))
	if j.segments == nil {
		if err := j.find(r); err != nil {
			return nil, errors.Join(err, first.Close())
		}
	}
	rest := j.continuations(id)
	if rest == nil {
		return first, nil
	}
	defer first.Close()
	if _, done := j.joined[id]; !done {
		offset, err := j.write(r, first, rest)
		if err != nil {
			return nil, err
		}
		j.joined[id] = offset
	}
	whole, err := j.file.At(j.joined[id])
	if err != nil {
		return nil, err
	}
	return &StoredRecord{whole, func() {}}, nil
}

func (j *segmentJoiner) find(r *Reader) error {
	paths, err := r.WARCs()
	found := map[string]map[int]segment{}
	for _, path := range paths {
		if err == nil {
			err = findSegments(r, path, found)
		}
	}
	if err == nil {
		j.segments, j.joined = found, map[string]int64{}
	}
	return err
}

func findSegments(r *Reader, path string, found map[string]map[int]segment) error {
	f, release, err := r.files.open(path)
	if err != nil {
		return nil // opening the Reader has reported it
	}
	defer release()
	return container.Scanner[segment]{
		Visit: func(rec *record.Record) (s segment, _ error) {
			if rec.Type() == "continuation" {
				s.origin, s.cut = bareID(rec.Header.Get("WARC-Segment-Origin-ID")), rec.Header.Get("WARC-Truncated")
				s.number, _ = strconv.Atoi(rec.Header.Get("WARC-Segment-Number")) // 0 is never asked for
				s.last = rec.Header.Get("WARC-Segment-Total-Length") != ""
				_ = rec.Finish() // the scanner reports a damaged record
				s.length = rec.Length
			}
			return s, nil
		},
		Emit: func(s segment, span container.Span) error {
			if s.origin == "" {
				return nil
			}
			if found[s.origin] == nil {
				found[s.origin] = map[int]segment{}
			}
			s.path, s.position = path, span.Offset
			found[s.origin][s.number] = s
			return nil
		},
		Damaged: func(container.Span, error) error { return nil }, // the capture then shows as truncated
	}.Scan(context.Background(), f, 0)
}

// continuations returns the segments after the first, in order, or nil unless all are there.
func (j *segmentJoiner) continuations(id string) (rest []segment) {
	for number := 2; ; number++ {
		s, found := j.segments[id][number]
		if !found {
			return nil
		}
		rest = append(rest, s)
		if s.last {
			return rest
		}
	}
}

// write appends the whole record to the temporary file, and returns its offset there.
func (j *segmentJoiner) write(r *Reader, first *StoredRecord, rest []segment) (offset int64, err error) {
	if j.temp == nil {
		if j.temp, err = os.CreateTemp("", "sitewarc-segments-*.tmp"); err != nil {
			return 0, err
		}
		_ = os.Remove(j.temp.Name()) // where an open file can lose its name, not even a kill leaves it behind
	}
	blocks, length := []io.Reader{first.Block()}, first.Length
	for _, s := range rest {
		f, release, err := r.files.open(s.path)
		if err != nil {
			return 0, err
		}
		defer release()
		rec, err := f.At(s.position)
		if err != nil {
			return 0, err
		}
		defer rec.Close()
		blocks, length = append(blocks, rec.Block()), length+s.length
	}
	header := slices.Clone(first.Header)
	header.Del("WARC-Segment-Number")
	header.Del("WARC-Block-Digest")
	header.Set("Content-Length", strconv.FormatInt(length, 10))
	if cut := rest[len(rest)-1].cut; cut != "" {
		header.Set("WARC-Truncated", cut)
	}
	if offset, err = j.temp.Seek(0, io.SeekEnd); err != nil {
		return 0, err
	}
	if err := record.Marshal(j.temp, header, io.MultiReader(blocks...)); err != nil {
		return 0, err
	}
	if j.file == nil {
		j.file, err = container.New("joined segments.warc", j.temp, math.MaxInt64)
	}
	return offset, err
}

func (j *segmentJoiner) close() error {
	if j.temp == nil {
		return nil
	}
	err := j.temp.Close()
	_ = os.Remove(j.temp.Name()) // it is gone already, except on Windows
	return err
}

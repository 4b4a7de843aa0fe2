package export

import (
	"bytes"
	"fmt"
	"iter"
	"strings"

	"sitewarc/archive/reader"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
)

// A file is a capture and the path that it is written to.
type file struct {
	reader.Capture
	name string
}

// A plan gives each capture a file of its own, whatever the order in which they
// are added. Captures that want the same name, as any file system compares
// names, sort together, and just before the files of a folder with that name.
// The first keeps it unless there is such a folder, and the others are tagged.
type plan struct {
	sorter *cdxj.Sorter
	codec  *captureCodec
	// withoutWWW holds the folder of each host that some capture spells without "www.".
	withoutWWW map[string]bool
}

func newPlan(scratch string, codec *captureCodec) plan {
	return plan{cdxj.NewSorter(scratch), codec, map[string]bool{}}
}

// withHost gives a name's host its "www." back if every capture has it. The pages of a
// site share one folder either way.
func (p plan) withHost(name string) string {
	if host, _, _ := strings.Cut(name, "/"); !p.withoutWWW[host] {
		return "www." + name
	}
	return name
}

// In a sort key, these end a name and a folder. No name holds either.
const (
	endOfName   = "\x00"
	endOfFolder = "\x01"
)

// A wish is a capture and the name that it wants, ready to be added to a plan.
type wish struct {
	capture   reader.Capture
	lineStart []byte
	bareHost  string // the folder of its host, if its URL has no "www."
}

// wishOf does the part of adding that can be done on all cores. The highest rank comes
// first, and then the latest.
func wishOf(c reader.Capture, want fileName, identity string) wish {
	w := wish{capture: c}
	if u, _ := weburl.Split(c.URL); weburl.Site(u) == u.Authority() {
		w.bareHost, _, _ = strings.Cut(want.Stem, "/")
	}
	key := strings.ReplaceAll(fold(want.String()), "/", endOfFolder)
	w.lineStart = fmt.Appendf(make([]byte, 0, 1024), "%s%s%d%s\t%s\t%s\t",
		key, endOfName, folderIndex-want.Rank, newestFirst(c.Timestamp), want.tagged(identity), want.String())
	return w
}

func (p plan) add(w wish) error {
	p.withoutWWW[w.bareHost] = true
	return p.sorter.Add(p.codec.appendCapture(w.lineStart, w.capture))
}

// A claim is a line of the plan.
type claim struct {
	file          // under its tagged name
	key, untagged string
}

func (p plan) parse(line []byte) (claim, error) {
	key, rest, _ := bytes.Cut(line, []byte(endOfName))
	fields := bytes.SplitN(rest, []byte("\t"), 4)
	c, err := p.codec.capture(fields[3])
	return claim{file{c, p.withHost(string(fields[1]))}, string(key), p.withHost(string(fields[2]))}, err
}

// files returns the captures with their names, a folder at a time.
func (p plan) files() iter.Seq2[file, error] {
	return func(yield func(file, error) bool) {
		var first claim // of those with one key; the next key decides its name
		release := func(nextKey string) bool {
			if !strings.HasPrefix(nextKey, first.key+endOfFolder) {
				first.name = first.untagged
			}
			return first.key == "" || yield(first.file, nil)
		}
		for next, err := range parseLines(p.sorter.All(), p.parse) {
			if err != nil || next.key == first.key {
				if !yield(next.file, err) || err != nil {
					return
				}
				continue
			}
			if !release(next.key) {
				return
			}
			first = next
		}
		release("")
	}
}

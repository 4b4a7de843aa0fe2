package verify

import (
	"sitewarc/archive/container"
	"sitewarc/cdxj"
)

// bytesBefore estimates how many of a file's stored bytes lie before a position.
func (f *file) bytesBefore(position int64) int64 {
	return int64(float64(f.size) * float64(min(position, f.end)) / float64(max(f.end, 1)))
}

// checkContainer checks what a file holds besides its records, once those have been read.
func (g *group) checkContainer(f *file, warc *container.File) error {
	if warc.Members() != nil && !warc.HasSoundOrigins() {
		g.report(finding(Lost, f.Path, "the pack's list of origins is damaged, so its records can be read and imported, but not unpacked"))
	}
	if warc.Format() == container.Solid {
		return g.checkPackIndex(f, warc)
	}
	faults, err := warc.CheckManifest(g.ctx)
	for _, fault := range faults {
		severity := Lost
		if fault.Unchecked {
			severity = Note
		}
		g.report(finding(severity, fault.Path, "%s", fault.Problem))
	}
	return err
}

// checkPackIndex checks the index of a solid pack, and names the captures in its damaged blocks.
func (g *group) checkPackIndex(f *file, pack *container.File) error {
	index := pack.Index()
	if index == nil {
		g.report(finding(Mismatch, f.Path, "the pack's index is damaged, so each command must read all of it"))
		return nil
	}
	if len(f.lost) == 0 {
		return nil
	}
	for text, err := range cdxj.Read(index) {
		var line cdxj.Line
		if err == nil {
			line, err = cdxj.Parse(text)
		}
		if err != nil {
			return err
		}
		if f.isLost(line.Offset) {
			g.report(finding(Lost, f.Path, "the capture of %s at %s is lost", line.URL, line.Timestamp).at(line.Offset, line.Length))
		}
	}
	return nil
}

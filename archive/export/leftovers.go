package export

import (
	"cmp"
	"context"
	"encoding/json"
	"io/fs"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/cdxj"
)

// leftoversFile has a manifest's line for each exported file that the folder's manifest
// does not list: those of earlier exports, and those of an export that did not finish.
// With the two, a later export can find every file of a capture that was taken down.
const leftoversFile = ".leftovers.jsonl"

// followTakedowns prepares a folder that may hold earlier exports. It deletes their files
// whose captures have been taken down since, and copies the manifest's other lines to
// the leftovers. It runs even if nothing is left to export.
func (j *job) followTakedowns(ctx context.Context) error {
	if !j.Format.IsFolder() || !isFolder(j.Output) {
		return nil
	}
	out, err := openFolder(j.Output)
	if err != nil {
		return err
	}
	defer out.Close()
	kept := cdxj.NewSorter(j.scratch)
	defer kept.Close()
	for _, list := range []string{ManifestFile, leftoversFile} {
		for line, err := range out.lines(list) {
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			var e entry
			switch {
			case json.Unmarshal(line, &e) != nil || e.URL == "" || !fs.ValidPath(e.File): // cut short, or not ours
			case j.reader.Covers(layout.Subject{URL: e.URL, Timestamp: e.Timestamp}):
				err = j.deleteTakenDown(out, e.File)
			default:
				err = kept.Add(line)
			}
			if err != nil {
				return err
			}
		}
	}
	if err := out.replaceLeftovers(kept.All()); err != nil || j.report.TakenDown == 0 {
		return err
	}
	return cmp.Or(out.clear(ManifestFile), out.clearSiteLists())
}

func (j *job) deleteTakenDown(out folder, name string) error {
	deleted, err := out.delete(name)
	if deleted {
		j.report.TakenDown++
	}
	return err
}

// clearSiteLists deletes the files in which an export of a site lists titles and URLs.
func (f folder) clearSiteLists() error {
	if _, err := f.Stat(MissingFile); err != nil { // no site was exported here
		return ignoreAbsence(err)
	}
	lists := []string{IndexFile, hostedIndex, "_index-*.html", SitemapFile, "_sitemap-*.xml", RedirectsFile, NginxFile, MissingFile}
	for _, pattern := range lists {
		names, _ := fs.Glob(f.FS(), pattern) // the patterns are valid
		for _, name := range names {
			if err := f.clear(name); err != nil {
				return err
			}
		}
	}
	return nil
}

// replaceLeftovers writes the list anew, or deletes it if there are no lines.
func (f folder) replaceLeftovers(lines cdxj.Lines) error {
	const temp = leftoversFile + disk.TempSuffix
	if err := f.writeLines(temp, lines); err != nil {
		return err
	}
	if err := f.Rename(temp, leftoversFile); err != nil {
		return err
	}
	if info, err := f.Stat(leftoversFile); err != nil || info.Size() > 0 {
		return err
	}
	return f.Remove(leftoversFile)
}

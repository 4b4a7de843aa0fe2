package capture

import "sitewarc/archive/record"

// UndatedNotice tells that a file has records without a date that can be read.
func UndatedNotice(path string) string {
	return path + " has records whose WARC-Date cannot be read; each was given " + record.DateFallback
}

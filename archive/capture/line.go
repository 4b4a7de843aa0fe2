package capture

import (
	"strings"

	"sitewarc/archive/record"
	"sitewarc/cdxj"
)

// IndexLine returns the index line of the record with this header and HTTP
// head (nil if it has none), lacking only its length, offset and file name.
// Indexed is false for a record that is no capture: a request, one without a
// target URI or a date, or metadata, which pywb would replay in place of its page.
func IndexLine(header record.Fields, head *record.HTTPHead) (line cdxj.Line, indexed bool) {
	if isMetadata(header) {
		return cdxj.Line{}, false
	}
	return CommonLine(header, head)
}

func isMetadata(header record.Fields) bool {
	return strings.EqualFold(header.Get("WARC-Type"), "metadata")
}

// CommonLine returns the line that cdxj-indexer gives.
func CommonLine(header record.Fields, head *record.HTTPHead) (line cdxj.Line, indexed bool) {
	if line, indexed = UnkeyedLine(header, head); indexed {
		line.Key = cdxj.Key(line.URL)
	}
	return line, indexed
}

// UnkeyedLine is [CommonLine] without the key, which is most of its work.
func UnkeyedLine(header record.Fields, head *record.HTTPHead) (line cdxj.Line, indexed bool) {
	contentType := header.Get("Content-Type")
	kind := strings.ToLower(header.Get("WARC-Type"))
	switch kind {
	case "revisit":
		contentType = cdxj.RevisitMIME
	case "response":
		if head != nil {
			contentType = head.Fields.Get("Content-Type")
		} else if strings.HasPrefix(contentType, "application/http") {
			contentType = ""
		}
	case "resource", "metadata":
		if contentType == "application/warc-fields" {
			return cdxj.Line{}, false
		}
	default:
		return cdxj.Line{}, false
	}
	url := header.URI("WARC-Target-URI")
	date, dated := header.Time("WARC-Date")
	if url == "" || !dated {
		return cdxj.Line{}, false
	}
	if end := strings.IndexAny(contentType, "; \t"); end >= 0 {
		contentType = contentType[:end]
	}
	if contentType == cdxj.RevisitMIME && kind != "revisit" {
		contentType = "" // a server's word does not make a revisit
	}
	line = cdxj.Line{
		Timestamp: cdxj.Timestamp(date),
		URL:       url,
		MIME:      contentType,
		Digest:    header.Get("WARC-Payload-Digest"),
	}
	if head != nil {
		line.Status = head.Status
	}
	return line, true
}

// RecordLine is [IndexLine] for a record being read. If the record states no
// payload digest, RecordLine reads the payload to compute one.
func RecordLine(r *record.Record) (line cdxj.Line, indexed bool, err error) {
	return readLine(r, IndexLine)
}

// CommonRecordLine is likewise [CommonLine].
func CommonRecordLine(r *record.Record) (line cdxj.Line, indexed bool, err error) {
	r.FirstHead = true
	return readLine(r, CommonLine)
}

func readLine(r *record.Record, lineOf func(record.Fields, *record.HTTPHead) (cdxj.Line, bool)) (line cdxj.Line, indexed bool, err error) {
	head, err := r.HTTP()
	if err != nil {
		return cdxj.Line{}, false, err
	}
	line, indexed = lineOf(r.Header, head)
	if indexed && line.Digest == "" && !line.IsRevisit() {
		line.Digest, err = r.PayloadDigest()
	}
	return line, indexed, err
}

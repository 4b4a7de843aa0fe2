// Package record is WARC at the level of bytes: headers, HTTP heads, content
// codings, digests, and the containers that records are stored in.
//
// [Write] stores a record. [Open] reads the WARC and ARC files of any tool,
// strict about framing and lenient about dialect: [File.At] gives one [Record]
// by its offset, and a [Scanner] gives them all, going on after damage.
package record

// Package record is WARC and ARC at the level of uncompressed bytes: headers, HTTP
// heads, content codings and digests.
//
// [Marshal] writes a record, and a [Parser] reads those of any tool, strict about
// framing and lenient about dialect. How files store records is the business of
// package container, which is where to start for reading a file.
package record

// Package history keeps every revision of a wiki's pages in one file, in the XML
// format that MediaWiki exports and imports.
//
// That format groups revisions by page, while a wiki gives them in any order and over
// many runs. So a [Dump] collects new revisions in a journal, a SQLite file that
// outlasts a killed run. [Dump.Write] then merges the journal with the old file into
// a new one, which replaces it in one step. Both are streamed, a revision at a time.
package history

// Package reader finds and opens captures, in sites and in WARC files of any tool.
// Start at [Open], and choose captures with a [Selection] or [Reader.Nearest].
package reader

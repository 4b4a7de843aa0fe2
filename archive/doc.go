// Package archive is a site directory: three collections of WARCs with their
// sidecars, a capture tree, manifests and state.
//
// To write one, [Open] a [Site], make entries on any number of goroutines with
// [Site.Response] and its like, and [Site.Commit] them. To read one, or WARC files
// of any tool, use [OpenReader] and a [Selection].
package archive

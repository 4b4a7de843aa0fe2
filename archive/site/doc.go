// Package site is the one writer of a site directory. [Open] a [Site], make entries
// on any number of goroutines with its [capture.Builder], and [Site.Commit] them.
package site

// Package archive holds no code. It names the things that the packages under it
// work with.
//
// A site is one directory, which holds everything that was saved for a seed. It has
// three collections: content, media and style. Each is a folder of WARC files with
// a sidecar, a sorted CDXJ index, for each. Package layout knows these paths.
//
// A record is one unit of a WARC file: a header and a block of bytes. Package record
// reads and writes records. A container is the way in which a file stores its
// records, such as a gzip member for each.
//
// A capture is what one URL gave at one second. Its record is a response, a resource
// or a revisit. The payload is its body. A revisit stores no payload, and refers to
// an original that has the same one.
//
// A page is the URLs that differ only in scheme, "www.", a default port or a session
// ID. Each of them is a spelling of the page, and the captures of them all are its
// history. Package weburl has that rule.
//
// To store a capture, a source fills in a draft, which is what it knows besides the
// content. Package capture makes an entry of the draft and the payload: the
// compressed records, ready to be appended. Package site commits entries to the WARCs,
// and then notes them in the state, the site's SQLite database. In the run loop of
// package fetch, whatever is committed is called a product; an entry is the usual one.
//
// To read, package reader looks captures up in the sidecars and opens their records.
//
// A takedown removes captures for good, and is written in the site's takedown list.
// The WARCs and that list are the truth. The sidecars, the capture tree of plain
// files, the search index and the state's list of records are derived from them, and
// can be made again.
package archive

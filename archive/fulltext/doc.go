// Package fulltext ranks an archive's pages by the words in their titles and visible text.
//
// [Find] answers a query. It first brings the index up to date, and builds it if there
// is none. A server uses a [Background] instead, which does not make a request wait for that.
//
// An index is an SQLite database with FTS5 tables. Each site has its own, and the loose
// files of one command share one. It holds the text of each payload once, so a query reads
// no WARC. It is derived data, and nothing is ever deleted from it: when a capture has
// gone, the whole file is deleted and built again, so that none of its words stay in free
// pages. [Forget] does that at once, for a takedown.
package fulltext

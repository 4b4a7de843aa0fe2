// Package container reads and writes the files that records are stored in. A
// container is the way in which a file stores them: uncompressed, in gzip members or
// zstd frames, in the blocks of a pack, or in the WARCs of a WACZ.
//
// Every container reads alike. [Open] takes a path, and [New] any [io.ReaderAt], such
// as a byte range that was fetched. [File.At] then gives the record at a position,
// and a [Scanner] gives all of them with their positions, going on after damage.
// A new container joins the list in conformance_test.go.
//
// [Write] stores one record as a gzip member, and a [PackWriter] makes a pack.
package container

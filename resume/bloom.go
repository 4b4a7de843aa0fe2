package resume

import (
	"hash/maphash"
	"sync/atomic"
)

// A bloomFilter tells without a query that no capture has some key, as is so for most
// items of a first run. It may let a key through that none has, the more often the
// fuller it is. A nil filter lets all through.
//
// Only a database that is opened with no records gets one, since filling it
// afterwards would mean reading them all.
type bloomFilter struct {
	seed maphash.Seed
	bits [1 << 19]atomic.Uint64
}

// filterKey is a digest, a SURT key, or that and a timestamp.
type filterKey [2]string

func newBloomFilter() *bloomFilter { return &bloomFilter{seed: maphash.MakeSeed()} }

func (s *bloomFilter) add(r *Record) {
	if s == nil {
		return
	}
	for _, key := range []filterKey{{r.Digest}, {r.SURT}, {r.SURT, r.Timestamp}} {
		word, bit := s.place(key)
		word.Or(bit)
	}
}

func (s *bloomFilter) mayHave(key filterKey) bool {
	if s == nil {
		return true
	}
	word, bit := s.place(key)
	return word.Load()&bit != 0
}

func (s *bloomFilter) place(key filterKey) (word *atomic.Uint64, bit uint64) {
	hash := maphash.Comparable(s.seed, key)
	return &s.bits[hash/64%uint64(len(s.bits))], 1 << (hash % 64)
}

package reader

import (
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"sitewarc/cdxj"
)

// rememberedURLs is how many URLs a holdersCache keeps.
const rememberedURLs = 256

// A holdersCache remembers which captures of a URL hold each payload. Without it, every
// revisit that does not state its original's date would read its URL's whole history.
type holdersCache struct {
	once sync.Once
	urls *lru.Cache[holdersKey, map[string][]Capture]
}

type holdersKey struct {
	key        string
	firstIndex int // decides the order of the captures
}

func (s sidecarIndex) Holders(revisit Capture, url, payloadKey string) Captures {
	return func(yield func(Capture, error) bool) {
		byPayload, err := s.holdersByPayload(revisit, url)
		if err != nil {
			yield(Capture{}, err)
			return
		}
		for _, c := range byPayload[payloadKey] {
			if !yield(c, nil) {
				return
			}
		}
	}
}

func (s sidecarIndex) holdersByPayload(revisit Capture, url string) (map[string][]Capture, error) {
	cache := &s.r.holders
	cache.once.Do(func() {
		cache.urls, _ = lru.New[holdersKey, map[string][]Capture](rememberedURLs) // it refuses only a size below 1
	})
	key := holdersKey{cdxj.Key(revisit.Request.URL(url)), revisit.index}
	if byPayload, known := cache.urls.Get(key); known {
		return byPayload, nil
	}
	byPayload := map[string][]Capture{}
	for c, err := range s.AtURL(revisit, url, "") {
		if err != nil {
			return nil, err
		}
		if !c.IsRevisit() {
			payload := PayloadKey(c.Digest)
			byPayload[payload] = append(byPayload[payload], c)
		}
	}
	cache.urls.Add(key, byPayload)
	return byPayload, nil
}

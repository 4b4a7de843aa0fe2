package fetch

import (
	"errors"
	"slices"

	"sitewarc/archive/site"
	"sitewarc/resume"
)

// provider is where some of a run's tasks fetch from. It works on one at a time.
type provider struct {
	name    string
	added   site.Run
	errs    []error
	stopped bool // its remaining tasks are left to the next run
}

func providersOf[P Product](tasks []Task[P]) (providers []*provider) {
	for _, task := range tasks {
		if !slices.ContainsFunc(providers, func(p *provider) bool { return p.name == task.Provider }) {
			providers = append(providers, &provider{name: task.Provider})
		}
	}
	return providers
}

func (p *provider) counts() site.SourceCounts {
	counts := site.SourceCounts{Source: p.name, Downloaded: p.added.Downloaded, Revisits: p.added.Revisits}
	if err := errors.Join(p.errs...); err != nil {
		counts.Error = err.Error()
	}
	return counts
}

// providerSink counts what one provider adds to a sink.
type providerSink[P Product] struct {
	Sink[P]
	provider *provider
}

func (s providerSink[P]) Commit(products []P, also func(*resume.Tx) error) error {
	if err := s.Sink.Commit(products, also); err != nil {
		return err
	}
	for _, product := range products {
		s.provider.added.Count(product.Receipt())
	}
	return nil
}

package helmreleases

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/gomega"

	"strata.dev/strata/pkg/fluxwatch"
)

// flakyCache has a first list that fails.
type flakyCache struct {
	err    error
	notify func()
}

func (*flakyCache) Wait(context.Context) error { return nil }
func (c *flakyCache) Err() error               { return c.err }
func (c *flakyCache) OnAvailability(f func())  { c.notify = f }

func TestAFailedListIsNotTakenForAnEmptyOne(t *testing.T) {
	refused, timedOut := errors.New("forbidden"), errors.New("timed out")
	for _, answer := range []error{nil, fluxwatch.ErrNotServed} {
		cache, later := &flakyCache{err: refused}, []error{timedOut, answer}
		var reported []error
		awaitKnown(t.Context(), cache, func(err error) {
			reported = append(reported, err)
			cache.err, later = later[0], later[1:]
			cache.notify()
		})
		NewWithT(t).Expect(reported).To(Equal([]error{refused, timedOut}))
	}
}

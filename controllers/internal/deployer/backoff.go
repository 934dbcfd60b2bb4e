package deployer

import (
	"context"
	"time"
)

const (
	minBackoff = 2 * time.Second
	// failureBackoff is the longest wait after an operation that failed.
	failureBackoff = 5 * time.Minute
	// Nothing announces that a repository or a cluster is back, and asking costs little.
	repositoryBackoff = 30 * time.Second
	clusterBackoff    = 15 * time.Second
	// calledOffDelay follows an attempt that ended without trying.
	calledOffDelay = 250 * time.Millisecond
)

// backoff counts failures in a row. The zero backoff holds nothing up.
type backoff struct {
	failures int
	until    time.Time
}

// fail doubles the wait, from minBackoff up to the limit.
func (b *backoff) fail(now time.Time, limit time.Duration) {
	const maxDoublings = 16
	b.until = now.Add(min(minBackoff<<min(b.failures, maxDoublings), limit))
	b.failures++
}

func (b *backoff) reset() { *b = backoff{} }

func sleepUntil(ctx context.Context, at time.Time) {
	select {
	case <-ctx.Done():
	case <-time.After(time.Until(at)):
	}
}

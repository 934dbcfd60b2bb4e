package delivery

import "time"

// The first wait after a failure, and the longest ones.
const (
	MinBackoff       = 2 * time.Second
	operationBackoff = 5 * time.Minute
	// Nothing announces that a repository or a cluster is back, and asking costs little.
	repositoryBackoff = 30 * time.Second
	ClusterBackoff    = 15 * time.Second
)

// Backoff counts failures in a row. The zero Backoff holds nothing up.
type Backoff struct {
	failures int
	Until    time.Time
}

// Fail doubles the wait, from MinBackoff up to the limit.
func (b *Backoff) Fail(now time.Time, limit time.Duration) {
	const maxDoublings = 16
	b.Until = now.Add(min(MinBackoff<<min(b.failures, maxDoublings), limit))
	b.failures++
}

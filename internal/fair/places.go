package fair

import (
	"context"
	"sync"
	"time"
)

// maxPlace is how long work can keep its place. After that it is taken to hang, and no longer delays others.
const maxPlace = time.Second

// Places bounds how many pieces of work are under way.
type Places struct{ queue *Queue }

// NewPlaces returns that many, of which there must be at least two.
func NewPlaces(count int) Places {
	within := int64(count - 1) // A Queue lets one ticket beyond its limits.
	return Places{New(Limits{Total: within, Namespace: within, Cluster: within})}
}

// Take waits for the work's turn, and returns the function that gives the place up, which may be called many times.
// It also returns when ctx ends, which the caller's next request will notice.
func (p Places) Take(ctx context.Context, key Key) (leave func()) {
	place := p.queue.Ticket(key)
	if place.Resize(ctx, 1) != nil {
		return func() {}
	}
	leave = sync.OnceFunc(func() { place.Try(0) })
	time.AfterFunc(maxPlace, leave)
	return leave
}

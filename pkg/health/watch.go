package health

import (
	"context"
	"time"

	"strata.dev/strata/pkg/target"
)

// State is the health of a release's objects.
type State struct {
	// Unhealthy describes the first object that was unhealthy when last seen. It is empty if none was.
	Unhealthy string
	// Err says why some object is not being watched just now. While it is set, health is not known.
	Err error
	// ReadAt is a time after which every object has been read, unless Err is set. Later than that the state is
	// only likely: a watch on a connection that hangs, or that client-go is quietly retrying, says nothing.
	ReadAt time.Time
}

// Watch follows the objects until the context ends, and reconnects by itself. It calls report on the caller's
// goroutine: first when every object has been read or has failed to be, and then on each change.
// A time on reread that is later than the last read has the objects read anew, and reported with a new ReadAt.
//
// Scaling up is not unhealthy: a workload is healthy while it has as many ready replicas as it has had
// since the watch began, and as its manifest asks for, but never more than it wants now.
func Watch(ctx context.Context, c *target.Client, objects []Object, reread <-chan time.Time, report func(State)) {
	var trackers []*tracker
	for _, o := range objects {
		if o.monitored() {
			trackers = append(trackers, &tracker{Object: o, check: stillHealthy(o)})
		}
	}
	for ctx.Err() == nil {
		readAndFollow(ctx, c, trackers, reread, report)
	}
}

// readAndFollow returns when the context ends, or when its read has become too old.
func readAndFollow(ctx context.Context, c *target.Client, trackers []*tracker, reread <-chan time.Time, report func(State)) {
	readAt := time.Now()
	for _, t := range trackers {
		t.resourceVersion = ""
	}
	updates, stop := followAll(ctx, c, trackers)
	defer stop()
	states := make(map[int]update, len(trackers))
	var reported *State
	for {
		if len(states) == len(trackers) {
			if state := summarise(states, readAt); reported == nil || !state.same(*reported) {
				reported = &state
				report(state)
			}
		}
		select {
		case u := <-updates:
			states[u.index] = u
		case wanted := <-reread:
			if readAt.Before(wanted) {
				return
			}
		case <-ctx.Done():
			return
		}
	}
}

func summarise(states map[int]update, readAt time.Time) State {
	state := State{ReadAt: readAt}
	for i := range len(states) {
		if state.Unhealthy == "" {
			state.Unhealthy = states[i].result.problem
		}
		if state.Err == nil {
			state.Err = states[i].err
		}
	}
	return state
}

func (s State) same(other State) bool {
	return s.Unhealthy == other.Unhealthy && (s.Err == nil) == (other.Err == nil)
}

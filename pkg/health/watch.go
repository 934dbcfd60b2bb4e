package health

import (
	"context"

	"strata.dev/strata/pkg/target"
)

// State is the health of a release's objects.
type State struct {
	// Unhealthy describes the first object that was unhealthy when last seen. It is empty if none was.
	Unhealthy string
	// Err says why some object is not being watched just now. While it is set, health is not known.
	Err error
}

// Watch follows the objects until the context ends, and reconnects by itself. It calls report on the caller's
// goroutine: first when every object has been read or has failed to be, and then on each change.
//
// Scaling up is not ill health: a workload is healthy while it has as many ready replicas as it has had
// since the watch began, and as its manifest asks for, but never more than it wants now.
func Watch(ctx context.Context, c *target.Client, objects []Object, report func(State)) {
	var subjects []*subject
	for _, o := range objects {
		if o.canFallIll() {
			subjects = append(subjects, &subject{Object: o, judge: wellbeing(o)})
		}
	}
	updates := followAll(ctx, c, subjects)
	states := make(map[int]update, len(subjects))
	var reported *State
	for {
		if len(states) == len(subjects) {
			if state := summarise(states); reported == nil || !state.same(*reported) {
				reported = &state
				report(state)
			}
		}
		select {
		case u := <-updates:
			states[u.index] = u
		case <-ctx.Done():
			return
		}
	}
}

func summarise(states map[int]update) State {
	var state State
	for i := range len(states) {
		if state.Unhealthy == "" {
			state.Unhealthy = states[i].verdict.problem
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

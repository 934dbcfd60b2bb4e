package main

import (
	"cmp"
	"maps"
	"slices"

	"strata.dev/strata/integration/localcluster"
)

// state is what the target held of a member after an event.
type state struct {
	localcluster.Event
	// released is set while there is a record of a revision that was deployed.
	released bool
	// unfinished is set while the newest record is of a revision that has not been deployed.
	unfinished bool
	// available is set while the workload has its Pod. A rollout keeps the old one.
	available bool
	// proven is set once the workload that Strata created has been ready as Strata wrote it.
	proven bool
	// current is set while it is ready with what the member should run.
	current bool
}

// fit reports whether later layers may go ahead. An edit by hand does not make a running workload unhealthy.
func (s state) fit() bool { return s.released && s.available && s.proven }

// statesOf replays a member's part of the target's whole history.
func (r *round) statesOf(m *member, history localcluster.Events) []state {
	events := history.Where(func(e localcluster.Event) bool { return m.owns(e) && e.Kind != localcluster.Job })
	for _, d := range r.damage {
		// The recorder has no event for a workload that dies in the middle of a rollout.
		if d.kind == crashWorkload && d.victim == m {
			events = append(events, localcluster.Event{
				Type: localcluster.Unready, Kind: localcluster.Deployment, Namespace: m.cluster, Name: m.release, ResourceVersion: d.to, Time: d.time,
			})
		}
	}
	slices.SortStableFunc(events, func(a, b localcluster.Event) int { return cmp.Compare(a.ResourceVersion, b.ResourceVersion) })

	var (
		states []state
		s      state
		edited bool
		// deployed says of each record whether it ever was.
		deployed = map[int]bool{}
	)
	for _, e := range events {
		switch s.Event = e; {
		case e.Kind == localcluster.ReleaseRecord:
			deployed[e.Revision] = deployed[e.Revision] || e.Status == "deployed" || e.Status == "superseded"
			if e.Type == localcluster.Deleted {
				delete(deployed, e.Revision)
			}
			s.released = slices.Contains(slices.Collect(maps.Values(deployed)), true)
			s.unfinished = len(deployed) > 0 && !deployed[slices.Max(slices.Collect(maps.Keys(deployed)))]
		case e.Type == localcluster.Ready:
			s.available, s.proven, s.current = true, s.proven || !edited, !edited && m.wants(e)
		case e.Type == localcluster.Restarted:
			edited, s.current = r.authorOf(e) == editWorkload, false
		case e.Type == localcluster.Created:
			edited, s.proven = false, s.proven && r.authorOf(e) == mended
		case e.Type == localcluster.Unready, e.Type == localcluster.Deleted:
			s.available, s.current = false, false
		}
		states = append(states, s)
	}
	return states
}

// authorOf returns the damage that made a write, or nothing if Strata did.
func (r *round) authorOf(e localcluster.Event) harm {
	if i := slices.IndexFunc(r.damage, func(d damage) bool { return d.kind != crashWorkload && d.wrote(e) }); i >= 0 {
		return r.damage[i].kind
	}
	return ""
}

// suffered counts the damage of the round that hit a member and is of a kind that passes the test.
func (r *round) suffered(m *member, test func(harm) bool) (count int) {
	for _, d := range r.damage {
		if d.hits(m) && test(d.kind) {
			count++
		}
	}
	return count
}

// firstState returns the first state that passes the test, or the zero state.
func firstState(states []state, test func(state) bool) state {
	if i := slices.IndexFunc(states, test); i >= 0 {
		return states[i]
	}
	return state{}
}

func isCurrent(s state) bool { return s.current }

// isStart reports whether the event is the first write of a Helm revision.
func isStart(e localcluster.Event) bool {
	return e.Kind == localcluster.ReleaseRecord && e.Type == localcluster.Created
}

// Package scheduler decides what may happen next on one cluster.
//
// Decide is a pure function of a snapshot and the time. The controller, the command line and the simulation
// tests all call it, so they cannot disagree about layers.
package scheduler

import (
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/pkg/policy"
)

// pass is the working state of one call of Decide.
type pass struct {
	*Snapshot
	result *Result
	now    time.Time
	clocks priorityv1.ClusterClocks
	// facts and states are parallel to Apps, and members, deleted and targets to Layers.
	facts            []member.Facts
	states           []memberState
	members, deleted [][]int
	targets          [][]target
	// holding marks the layers that hold something.
	holding []bool
	// names finds Apps by any of their names. It holds only the names that are asked for.
	names map[string][]int
	// undecided holds the Apps that may yet turn out to be in conflict.
	undecided map[int]bool
	platform  *pass
	// earlier is the memory of the last gate.
	earlier []earlierLayer
}

// memberState is how a member counts towards its layer.
type memberState uint8

const (
	// unmet keeps the layer from being stable.
	unmet memberState = iota
	// met is Deployed, or stands in as if it were.
	met
	// unsure was met when it was last resolved. It holds the gate, but does not restart the delay:
	// most edits of a shared input turn out to change nothing for it.
	unsure
	// queued runs an older revision until it is its cluster's turn. It counts as met, except to the later
	// layers that also take turns.
	queued
	// outside is no member.
	outside
)

// Decide returns what may happen on the cluster at the given time.
func Decide(s *Snapshot, now time.Time) *Result {
	last := decide(s, now.Truncate(time.Microsecond), false)
	for p := last; p != nil; p = p.platform {
		spareFacts.Put(new(p.facts))
	}
	return last.result
}

// spareFacts reuses what would be most of a pass's garbage. So a Result must not point into a pass's facts.
var spareFacts = sync.Pool{New: func() any { return new([]member.Facts) }}

func decide(s *Snapshot, now time.Time, isPlatform bool) *pass {
	p := newPass(s, now, isPlatform)
	if s.Platform != nil {
		p.platform = decide(s.Platform, now, true)
		p.result.Platform = p.platform.result
		p.wakeAt(p.platform.result.Wake)
	}
	p.noteChanges()
	p.indexNames()
	p.decideClaims()
	p.decideConflicts()
	p.listMembers()
	p.chooseObserver()
	// A layer's Apps depend on earlier layers alone, so one sweep decides them all.
	for i := range s.Layers {
		p.noteTargets(i)
		turn := p.turnIn(i)
		p.admitBatch(i, turn, p.judgeMembers(i, turn))
		p.stabilise(i)
		p.closeTurn(i, turn)
	}
	p.tearDown()
	p.retryFailures()
	p.findDeadlocks()
	p.report()
	return p
}

func newPass(s *Snapshot, now time.Time, isPlatform bool) *pass {
	p := &pass{
		Snapshot: s,
		result:   &Result{Time: now, Apps: make([]Decision, len(s.Apps)), Layers: make([]Layer, len(s.Layers))},
		now:      now,
		clocks:   s.Previous.Clocks,
		states:   make([]memberState, len(s.Apps)),
		facts:    slices.Grow((*spareFacts.Get().(*[]member.Facts))[:0], len(s.Apps))[:len(s.Apps)],
		members:  make([][]int, len(s.Layers)),
		deleted:  make([][]int, len(s.Layers)),
		targets:  make([][]target, len(s.Layers)),
		holding:  make([]bool, len(s.Layers)),
	}
	for i := range s.Layers {
		layer := &p.result.Layers[i]
		layer.Policy, layer.Platform = &s.Layers[i], isPlatform
		layer.Name, layer.Priority = layer.Policy.Name, layer.Policy.Rank.Priority()
		for j := range s.Previous.Layers {
			if previous := &s.Previous.Layers[j]; policy.RankOf(previous.Priority) == layer.Policy.Rank {
				layer.Clocks = previous.Clocks
			}
		}
		c := &layer.Clocks
		notAfter(now, &c.DeployedSince, &c.UnstableSince, &c.LastStable, &c.Left, &c.HoldingSince, &c.TurnSince, &c.TurnEnded)
	}
	notAfter(now, &p.clocks.LastChange, &p.clocks.ChangingSince, &p.clocks.LastDeletion)
	for i := range s.Apps {
		if app := &s.Apps[i]; app.Facts != nil {
			p.facts[i] = *app.Facts
		} else {
			p.facts[i].Read(app.Status)
		}
		if s.Apps[i].Deleting {
			p.states[i] = outside
		}
	}
	return p
}

// notAfter makes stored times that lie in the future count as now. A clock that was set back would otherwise lengthen
// every wait by as much.
func notAfter(now time.Time, stored ...*metav1.MicroTime) {
	for _, t := range stored {
		if t.After(now) {
			t.Time = now
		}
	}
}

func (p *pass) listMembers() {
	for i := range p.Apps {
		if layer := p.Apps[i].Layer; p.states[i] != outside {
			p.members[layer] = append(p.members[layer], i)
		} else if p.Apps[i].Deleting {
			p.deleted[layer] = append(p.deleted[layer], i)
		}
	}
}

// reached reports whether the time has come, and otherwise asks to be woken then.
func (p *pass) reached(t time.Time) bool {
	p.wakeAt(t)
	return !p.now.Before(t)
}

func (p *pass) wakeAt(t time.Time) {
	if t.After(p.now) && (p.result.Wake.IsZero() || t.Before(p.result.Wake)) {
		p.result.Wake = t
	}
}

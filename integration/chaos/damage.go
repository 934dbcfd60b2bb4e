package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/internal/times"
)

// harm names a kind of damage to what a target cluster runs.
type harm string

const (
	crashWorkload  harm = "workload's Pods killed"
	deleteWorkload harm = "workload deleted"
	editWorkload   harm = "workload edited by hand"
	removeRelease  harm = "release removed"
	emptyCluster   harm = "cluster emptied"
	replaceCluster harm = "cluster replaced"
	// mended ends one of the first three. Strata itself must make good the others.
	mended harm = "workload mended"
)

var damages = []harm{crashWorkload, deleteWorkload, editWorkload, removeRelease, emptyCluster, replaceCluster}

func (h harm) wipes() bool { return h == emptyCluster || h == replaceCluster }

func (h harm) removes() bool { return h == removeRelease || h.wipes() }

// damage is one thing that was done to a target behind Strata's back.
type damage struct {
	kind   harm
	victim *member
	// Its writes have resourceVersions above from, up to to. It was complete at the time.
	from, to uint64
	time     time.Time
}

func (d damage) hits(m *member) bool {
	return d.victim == m || d.kind.wipes() && d.victim.cluster == m.cluster
}

// wrote reports whether the event is the damage itself.
func (d damage) wrote(e localcluster.Event) bool {
	return d.from < e.ResourceVersion && e.ResourceVersion <= d.to && e.Namespace == d.victim.cluster &&
		(d.kind.wipes() || e.Release == d.victim.release)
}

// vandal damages the targets, beside the injector's faults: the worst moment is when Strata is dead, frozen or blind.
type vandal struct {
	*world
	rng  *rand.Rand
	hand []harm
	// mends undo the damage that lasts. They, and count, are guarded by world.hands.
	mends map[*member]mend
	count map[harm]int
}

type mend struct {
	kind harm
	undo func(context.Context) error
}

func newVandal(w *world, rng *rand.Rand) *vandal {
	return &vandal{world: w, rng: rng, mends: map[*member]mend{}, count: map[harm]int{}}
}

// run does a round's damage until that is used up or faulting ends. It mends each a while later, among the timers.
func (v *vandal) run(ctx, faulting context.Context, f *fleet, r *round, timers *errgroup.Group) error {
	for budget := v.damage; budget > 0 && f.installed; {
		times.Sleep(faulting, between(v.rng, 0, 2*time.Second))
		if v.awaitMoment(faulting, v.rng); faulting.Err() != nil {
			return nil
		}
		if len(v.hand) == 0 {
			v.hand = slices.Clone(damages)
			v.rng.Shuffle(len(v.hand), func(i, j int) { v.hand[i], v.hand[j] = v.hand[j], v.hand[i] })
		}
		victim := v.choose(f)
		if victim == nil || victim == r.prelude.victim && !v.hand[0].wipes() {
			continue
		}
		done, err := v.strike(ctx, r, v.hand[0], victim)
		if err != nil {
			return err
		}
		if !done {
			continue
		}
		if span := between(v.rng, 100*time.Millisecond, 2*maxReadingAge); !v.hand[0].removes() {
			timers.Go(func() error {
				if !times.Sleep(faulting, span) {
					return nil
				}
				return v.mend(ctx, r, victim)
			})
		}
		v.hand, budget = v.hand[1:], budget-1
	}
	return nil
}

// choose returns one of the members that have a workload. Half of the time it is the one that was written last, which
// is likely to be in the middle of its delivery.
func (v *vandal) choose(f *fleet) *member {
	history := deployments(v.target.Recorder.Events(""))
	running := slices.DeleteFunc(slices.Clone(f.members), func(m *member) bool {
		last := history.Where(m.owns).Last().Type
		return last == "" || last == localcluster.Deleted
	})
	if len(running) == 0 {
		return nil
	}
	newest := history.Writes().Last()
	if i := slices.IndexFunc(running, func(m *member) bool { return m.owns(newest) }); i >= 0 && v.rng.IntN(2) == 0 {
		return running[i]
	}
	// Earlier layers come first, and have more to hold.
	return running[min(v.rng.IntN(len(running)), v.rng.IntN(len(running)))]
}

// strike returns false if the victim is damaged already.
func (v *vandal) strike(ctx context.Context, r *round, kind harm, victim *member) (bool, error) {
	v.hands.Lock()
	defer v.hands.Unlock()
	if _, damaged := v.mends[victim]; damaged && !kind.wipes() {
		return false, nil
	}
	v.count[kind]++
	return true, v.record(ctx, r, kind, victim, func(ctx context.Context) error {
		undo, err := v.inflict(ctx, kind, victim)
		if undo != nil {
			v.mends[victim] = mend{kind, undo}
		}
		// A workload that was deleted before a wipe is not to be put back after it.
		for m, mend := range v.mends {
			if kind.wipes() && m.cluster == victim.cluster && mend.kind != crashWorkload {
				delete(v.mends, m)
			}
		}
		return err
	})
}

func (v *vandal) mend(ctx context.Context, r *round, victim *member) error {
	v.hands.Lock()
	defer v.hands.Unlock()
	m, damaged := v.mends[victim]
	if !damaged {
		return nil
	}
	delete(v.mends, victim)
	return v.record(ctx, r, mended, victim, m.undo)
}

// record does something to a target while Strata's requests wait, so that the history shows which writes are whose.
func (v *vandal) record(ctx context.Context, r *round, kind harm, victim *member, do func(context.Context) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, v.patience)
	defer cancel()
	g := v.gateways[victim.cluster]
	g.serving.Lock()
	defer g.serving.Unlock()
	d := damage{kind: kind, victim: victim}
	if d.from, err = v.present(ctx); err == nil {
		err = do(ctx)
	}
	if err == nil {
		d.to, err = v.present(ctx)
	}
	if err != nil {
		return fmt.Errorf("%s, %s: %w", kind, victim.name(), err)
	}
	d.time = time.Now()
	r.damage = append(r.damage, d)
	log.Printf("   %s %s #%d", kind, victim.name(), d.to)
	return nil
}

// present returns the last resourceVersion in the target's history, once the recorder has caught up.
func (w *world) present(ctx context.Context) (uint64, error) {
	err := w.target.Recorder.Sync(ctx, "")
	return w.target.Recorder.Events("").Last().ResourceVersion, err
}

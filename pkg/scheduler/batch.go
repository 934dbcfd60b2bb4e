package scheduler

import (
	"fmt"
	"slices"
	"time"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/times"
)

// batch is the room that a layer has for upgrades.
type batch struct {
	size, room int
	// busy are the members that must be Deployed before a new batch starts.
	busy []Blocker
	// stuck are those of them that will not be Deployed by merely waiting.
	stuck []int
	// degraded counts those that lost their health after they were Deployed, the last of them at lastDegraded.
	degraded     int
	lastDegraded time.Time
}

// admitBatch admits as many of the upgrades as the cluster's turn and the layer's batch size allow.
func (p *pass) admitBatch(layer int, turn *turn, upgrades []int) {
	if len(upgrades) == 0 {
		return
	}
	l := &p.result.Layers[layer]
	b := p.batchOf(layer, upgrades)
	idle := len(b.busy) == b.degraded
	var held []int
	// A fix must not lose its place in the batch to an upgrade that can only fail without it.
	fixes := slices.DeleteFunc(slices.Clone(upgrades), p.fit)
	for _, i := range append(fixes, slices.DeleteFunc(upgrades, func(i int) bool { return !p.fit(i) })...) {
		app, f, d := &p.Apps[i], &p.facts[i], &p.result.Apps[i]
		// A member that has lost its health stops the rollout that it was part of. A later change may be its fix.
		fresh := idle && (b.degraded == 0 || times.Later(f.RequestedAt, f.RevisedAt).After(b.lastDegraded))
		hasTurn := turn.granted || f.InFlight() && turn.includes(app, f)
		// The fix of an upgrade that is in flight takes that upgrade's place in its batch.
		hasRoom := f.InFlight() || b.room > 0 && (fresh || !p.fit(i)) || app.Bundle && p.fixes(i, b)
		switch {
		case hasTurn && hasRoom:
			turn.start(p, l)
		case p.overrides(i, l):
			d.Overridden = true
		case !hasTurn:
			turn.hold(d, l)
			continue
		default:
			held = append(held, i)
			continue
		}
		action := Upgrade
		if f.State() == member.Delivering {
			action = Resume
		}
		d.lastGood = p.lastGood(i, true)
		if d.admit(f, action); !f.InFlight() && len(l.Policy.Batch) > 0 {
			b.room--
			b.busy = append(b.busy, p.blocker(i, ""))
		}
	}
	p.holdForBatch(layer, b, held)
}

// fixes reports whether only the bundle's own descendants have stopped the batch. Their fix comes through the bundle.
func (p *pass) fixes(bundle int, b batch) bool {
	return len(b.stuck) > 0 && len(b.stuck) == len(b.busy) &&
		!slices.ContainsFunc(b.stuck, func(i int) bool { return !p.descends(i, bundle) })
}

func (p *pass) batchOf(layer int, upgrades []int) batch {
	limits := p.Layers[layer].Batch
	if len(limits) == 0 {
		return batch{room: len(upgrades)}
	}
	nodes := 0
	for _, i := range upgrades {
		// Each App counted the nodes at its own time. The lowest count is the safe one.
		if n := int(p.facts[i].ReadyNodes); n > 0 && (nodes == 0 || n < nodes) {
			nodes = n
		}
	}
	b := batch{size: limits.Of(len(p.members[layer]), nodes)}
	b.room = b.size
	for _, i := range p.members[layer] {
		app, f := &p.Apps[i], &p.facts[i]
		switch {
		case f.Upgrading():
			b.room--
		case f.Running() && f.WasReady && !p.healthy(i):
			b.degraded, b.lastDegraded = b.degraded+1, times.Later(b.lastDegraded, f.DeployedAt)
		// After a restore from backup, the last batch shows only in releases that are broken or not yet looked at.
		case f.Deployed != "" && !p.fit(i), app.Stale && f.Installation == "":
		default:
			continue
		}
		blocker := p.blocker(i, "")
		switch {
		case f.RolledBack != nil:
			blocker.Reason, blocker.Detail = appv1.ReasonRolledBack, string(appv1.ReasonRolledBack)
		case f.UpgradeFailed():
			blocker.Reason, blocker.Detail = appv1.ReasonFailed, string(appv1.ReasonFailed)
		case f.Running():
			blocker.Detail = "unhealthy"
		}
		if f.UpgradeFailed() || !f.Upgrading() || f.Suspended || f.Obstacle != nil {
			b.stuck = append(b.stuck, i)
		}
		b.busy = append(b.busy, blocker)
	}
	sortByUrgency(b.busy)
	return b
}

func (p *pass) holdForBatch(layer int, b batch, held []int) {
	if len(held) == 0 {
		return
	}
	l := &p.Layers[layer]
	message := fmt.Sprintf("layer %s upgrades %d at a time; waiting for %s", l.Name, b.size, blockers(b.busy))
	for _, i := range held {
		d := &p.result.Apps[i]
		d.wait(CauseBatch, appv1.ReasonWaitingForBatch, message)
		d.Blockers, d.Overridable = b.busy, l.AllowOverride
	}
	p.holding[layer] = p.holding[layer] || len(b.stuck) > 0
}

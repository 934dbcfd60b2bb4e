package scheduler

import (
	"fmt"
	"slices"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// batch is the room that a layer has for upgrades.
type batch struct {
	size, room int
	// busy are the members that must be Deployed before a new batch starts.
	busy []Blocker
	// stuck are those of them that will not be Deployed by merely waiting.
	stuck []int
}

// ration admits as many of the upgrades as the cluster's turn and the layer's batch size allow.
func (p *pass) ration(layer int, turn *turn, upgrades []int) {
	if len(upgrades) == 0 {
		return
	}
	l := &p.result.Layers[layer]
	b := p.batchOf(layer, upgrades)
	fresh := len(b.busy) == 0
	var held []int
	for _, i := range upgrades {
		app, d := &p.Apps[i], &p.result.Apps[i]
		s := app.Status
		hasTurn := turn.granted || s.InFlight() && turn.covers(s)
		// The fix of an upgrade that is in flight takes that upgrade's place in its batch.
		hasRoom := s.InFlight() || b.room > 0 && (fresh || !p.healthy(app)) || app.Bundle && p.mends(i, b)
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
		if resumes(s) {
			action = Resume
		}
		if d.admit(app, action); !s.InFlight() && len(l.Policy.Batch) > 0 {
			b.room--
			b.busy = append(b.busy, Blocker{Kind: BlockerApp, Key: app.Key})
		}
	}
	p.holdForBatch(layer, b, held)
}

// mends reports whether only the bundle's own descendants have stopped the batch. Their fix comes through the bundle.
func (p *pass) mends(bundle int, b batch) bool {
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
		if n := int(p.Apps[i].Status.Delivery.ReadyNodes); n > 0 && (nodes == 0 || n < nodes) {
			nodes = n
		}
	}
	b := batch{size: limits.Of(len(p.members[layer]), nodes)}
	b.room = b.size
	for _, i := range p.members[layer] {
		app := &p.Apps[i]
		s := app.Status
		switch {
		case upgrading(s):
			b.room--
		// After a restore from backup, the last batch shows only in releases that are broken or not yet looked at.
		case isUpgrade(s) && !p.healthy(app), app.Stale && s.Delivery.Installation == "":
		default:
			continue
		}
		blocker := Blocker{Kind: BlockerApp, Key: app.Key}
		if upgradeFailed(s) {
			blocker.Detail = string(appv1.ReasonFailed)
		}
		if upgradeFailed(s) || !upgrading(s) || s.Admission.Suspended || s.Delivery.Obstacle != nil {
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

func upgrading(s *appv1.AppStatus) bool {
	return s.InFlight() && s.Admission.Operation == appv1.OperationUpgrade
}

// upgradeFailed reports whether an upgrade has failed, be it Strata's or one that it found so, and has not been
// mended. A fix that is merely under way has mended nothing yet.
func upgradeFailed(s *appv1.AppStatus) bool {
	if upgrading(s) {
		return s.Delivery.Failure != "" || s.Admission.AfterFailure
	}
	return isUpgrade(s) && s.Delivery.Installation == appv1.InstallationIncomplete
}

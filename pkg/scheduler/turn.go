package scheduler

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/times"
)

// turn is the cluster's place in one layer's rollout across the fleet.
//
// A turn is taken in two steps. Turns reserves one for a cluster that is first in line, and a cluster that
// joins the line ahead of it takes that reservation away. With its first upgrade the cluster starts the turn,
// and records that in its clocks.
type turn struct {
	Rollout
	fleet Turn
	// limited is false if the layer does not limit clusters. All else is then moot, and granted is true.
	limited bool
	granted bool
	paused  bool
	// unproven is set if nothing is remembered of the layer here, as after a restore from backup.
	unproven bool
	// ended is when the last turn was cut short. What was admitted before then is not counted any more.
	ended time.Time
}

func (p *pass) turnIn(layer int) *turn {
	l := &p.result.Layers[layer]
	clocks := &l.Clocks
	if len(l.Policy.Clusters) == 0 {
		clocks.TurnSince, clocks.TurnEnded, clocks.TurnExpired = metav1.MicroTime{}, metav1.MicroTime{}, false
		return &turn{granted: true}
	}
	t := &turn{
		Rollout:  Rollout{Cluster: p.Cluster, Rank: l.Policy.Rank, Order: l.Policy.Order, Limits: l.Policy.Clusters, Tenant: p.Tenant},
		fleet:    p.Turns[l.Policy.Rank],
		limited:  true,
		unproven: !clocks.Bootstrapped && clocks.TurnEnded.IsZero(),
		paused:   p.Paused || l.Policy.PausedBy != "",
	}
	for _, staged := range l.Policy.Policies {
		t.Stage += staged.StageOf(p.Cluster.Name)
	}
	switch started := !clocks.TurnSince.IsZero(); {
	case !started:
		t.granted = t.fleet.Granted && !t.paused
	case t.paused:
		p.endTurn(clocks, false)
	case l.Policy.MaxWait > 0 && p.reached(clocks.TurnSince.Add(l.Policy.MaxWait)):
		p.endTurn(clocks, true)
	default:
		t.granted = true
	}
	t.ended = clocks.TurnEnded.Time
	return t
}

func (p *pass) endTurn(clocks *priorityv1.LayerClocks, expired bool) {
	clocks.TurnSince, clocks.TurnEnded, clocks.TurnExpired = metav1.MicroTime{}, metav1.NewMicroTime(p.now), expired
}

// covers reports whether the App's admission may be delivered without a new turn.
func (t *turn) covers(f *member.Facts) bool {
	return !t.limited || !f.Upgrading() || f.AdmittedAt.After(t.ended)
}

// includes reports whether the member's admission is part of a turn. An override's is not.
func (t *turn) includes(app *App, f *member.Facts) bool {
	return t.limited && t.covers(f) && (app.Override == "" || app.Override != f.Admitted)
}

// count notes what a member is doing. An upgrade in flight takes up a turn even if the clocks have been lost.
func (t *turn) count(p *pass, i int) {
	if f := &p.facts[i]; t.includes(&p.Apps[i], f) {
		t.Active = t.Active || f.Upgrading() || f.UpgradeFailed() && t.ended.IsZero()
		t.Failed = t.Failed || f.UpgradeFailed()
	}
}

// suspect notes a member that may turn out to have an upgrade pending. It keeps the cluster's place in line,
// or the order of turns would be the order in which the deployer happens to resolve Apps.
func (t *turn) suspect(f *member.Facts) {
	unexamined := f.Installation == ""
	t.Pending = t.Pending || f.Deployed != "" || unexamined
	t.Unknown = t.Unknown || unexamined && t.unproven
}

// request notes a member that has an upgrade pending.
func (t *turn) request(p *pass, i int) {
	t.Pending = true
	if t.granted || !p.fit(i) {
		return
	}
	// Until the fleet has answered, the turn may well be free, and then the layer holds all later ones.
	p.states[i] = unsure
	if _, answered := p.Turns[t.Rank]; answered {
		p.states[i] = queued
	}
}

func (t *turn) start(p *pass, l *Layer) {
	if t.limited && t.granted && l.Clocks.TurnSince.IsZero() {
		l.Clocks.TurnSince, l.Clocks.TurnExpired = metav1.NewMicroTime(p.now), false
	}
}

// hold explains that the App waits for its cluster's turn. Only a cluster in trouble is named: naming those that
// are merely ahead would rewrite every waiting App of the fleet at each turn.
func (t *turn) hold(d *Decision, l *Layer) {
	message := fmt.Sprintf("layer %s upgrades only some clusters at a time; waiting for this cluster's turn", l.Name)
	if len(t.fleet.Failed) > 0 {
		message = fmt.Sprintf("the rollout of layer %s has stopped: an upgrade has failed on %s", l.Name, blockers(t.fleet.Failed))
		d.named = t.fleet.Failed
	} else if len(t.fleet.Blocked) > 0 {
		message += ": the turn is with " + blockers(t.fleet.Blocked) + ", which cannot go on"
		d.named = t.fleet.Blocked
	}
	d.wait(CauseTurn, appv1.ReasonWaitingForBatch, message)
	d.Blockers, d.Overridable = t.fleet.Ahead, l.Policy.AllowOverride
}

// closeTurn ends a turn that is done, and reports the cluster's place to the fleet.
func (p *pass) closeTurn(layer int, t *turn) {
	l := &p.result.Layers[layer]
	clocks := &l.Clocks
	if !t.limited || len(p.members[layer]) == 0 {
		return
	}
	started := !clocks.TurnSince.IsZero()
	switch {
	case l.State == priorityv1.LayerStable:
		clocks.TurnSince, clocks.TurnEnded, clocks.TurnExpired = metav1.MicroTime{}, metav1.MicroTime{}, false
	case started:
		if l.Policy.MaxWait > 0 {
			p.wakeAt(clocks.TurnSince.Add(l.Policy.MaxWait))
		}
	case t.paused && t.Active:
		p.endTurn(clocks, false)
		t.Active = false
	// A cluster that cannot use its reservation must not keep it for longer than it could keep a turn.
	case (t.Active || t.Unknown || t.granted && t.Pending) && l.Policy.MaxWait > 0 && !clocks.UnstableSince.IsZero() &&
		p.reached(times.Later(clocks.UnstableSince.Time, t.ended).Add(l.Policy.MaxWait)):
		p.endTurn(clocks, true)
		t.Active = false
	}
	t.Active = t.Active || !clocks.TurnSince.IsZero()
	t.Failed = t.Failed && t.Active
	t.Lends = t.Active && slices.ContainsFunc(p.members[layer], func(i int) bool { return p.result.Apps[i].Cause == CauseStage && !p.fit(i) })
	t.Pending, t.Unknown = t.Pending && !t.paused, t.Unknown && clocks.TurnEnded.IsZero()
	if clocks.TurnExpired {
		t.Expired = clocks.TurnEnded.Time
	}
	p.holding[layer] = p.holding[layer] || l.AwaitsTurn && len(t.fleet.Failed)+len(t.fleet.Blocked) > 0
	t.Blocked = (t.Pending || t.Active) && slices.ContainsFunc(p.members[layer], p.blocked)
	p.result.Rollouts = append(p.result.Rollouts, t.Rollout)
}

// blocked reports whether a decided App waits for something that time alone will not bring.
func (p *pass) blocked(i int) bool {
	d := &p.result.Apps[i]
	return d.Cause == CauseObstacle || d.Cause == CauseDependency || d.Reason == appv1.ReasonInvalid ||
		p.degraded(i) || d.HeldBy != nil && (d.HeldBy.State == priorityv1.LayerFailed || d.HeldBy.State == priorityv1.LayerDegraded)
}

package view

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/scheduler"
)

// trail is a chain being followed.
type trail struct {
	m     *Model
	steps []Step
	fixes []Fix
	// seen ends a chain that runs in a circle, as two clusters that each await the other's turn can.
	seen map[*app]bool
}

func (m *Model) newTrail() *trail { return &trail{m: m, seen: map[*app]bool{}} }

func (t *trail) root() *Step { return &t.steps[len(t.steps)-1] }

// clusterTrail follows what most needs attention on the cluster. It returns nil if nothing does.
func (m *Model) clusterTrail(c *cluster) *trail {
	t := m.newTrail()
	if c.stopped != "" {
		t.steps = []Step{{Kind: KindLack, Name: "Strata", Tone: ToneHeld, Message: c.stopped}}
		t.offerRestart(c)
		return t
	}
	if len(c.deadlocks) > 0 {
		t.deadlock(c, c.deadlocks[0])
		return t
	}
	if deadlock := c.reportedDeadlock(); deadlock != "" {
		t.steps = []Step{{Kind: KindDeadlock, Tone: ToneTrouble, Message: deadlock}}
		return t
	}
	var apps []*app
	var current *layer
	for _, l := range c.layers {
		if current == nil && l.State != priorityv1.LayerStable && l.State != priorityv1.LayerEmpty && l.State != LayerDeleting {
			current = l
		}
		apps = append(apps, l.apps...)
	}
	if current != nil {
		t.layer(current)
		// A guest's health is not what keeps the cluster from being up.
		apps = slices.DeleteFunc(apps, func(a *app) bool { return a.guest && a.unhealthy() })
	}
	worst := mostPressing(apps)
	// A failure in a later layer matters more than ordinary progress in this one.
	if worst != nil && worst.tone() != ToneDone && (current == nil || worst.tone() == ToneTrouble && t.root().Tone != ToneTrouble) {
		t = m.newTrail()
		t.app(worst, "")
	}
	if len(t.steps) == 0 {
		return nil
	}
	return t
}

// app adds an App and what it waits for. detail is what its waiter holds against it.
func (t *trail) app(a *app, detail string) {
	t.seen[a] = true
	shown := a.describe()
	step := Step{
		Kind: KindApp, Namespace: a.Namespace, Name: a.Name, State: shown.State, Cause: a.cause, Tone: shown.Tone,
		Message: shown.Message, Since: shown.Since, Until: cmp.Or(shown.Until, t.m.endOf(a)), Progress: shown.Progress, Diagnosis: a.diagnosis(),
	}
	if failure := a.Status.Delivery.Failure; step.Tone == ToneTrouble && a.cause == scheduler.CauseDelivery && failure != "" {
		step.Error = member.Explained(failure, step.Diagnosis)
	} else if step.Diagnosis.IsFault() {
		step.Error = step.Diagnosis.Message
	}
	if a.unhealthy() && !a.Reason.IsTrouble() {
		step.Error, step.unhealthy = a.Status.Healthy().Message, true
	}
	t.steps = append(t.steps, step)
	c := a.layer.cluster
	deadlock := slices.IndexFunc(c.deadlocks, func(d scheduler.Deadlock) bool { return d.App == keys.Of(a) })
	switch degraded := t.m.degradedBefore(a); {
	case deadlock >= 0:
		t.deadlock(c, c.deadlocks[deadlock])
	case degraded != nil:
		t.layer(degraded)
	case a.cause == scheduler.NoCause && detail != "" && a.health() == "":
		t.unfit(a, detail)
	case a.heldBy != nil:
		if t.layer(a.heldBy); t.root().Kind == KindLayer {
			t.finding(a)
		}
	case a.cause == scheduler.CauseLayer && a.Status.Delivery.Held != nil:
		t.finding(a)
	// The App that has the release, or excludes this one, is doing nothing that could be waited for.
	case a.cause == scheduler.CauseClaim, a.cause == scheduler.CauseConflict, !t.follow(a.layer, a.blockers):
		t.remedyHealth(a)
		t.remedy(a)
	}
}

func (t *trail) layer(l *layer) {
	c := l.cluster
	step := Step{
		Kind: KindLayer, Name: l.Name, State: string(l.State), Tone: l.tone(), Until: l.givesWayAt(),
		Message: fmt.Sprintf("%d of %d Apps deployed", l.Deployed, l.Apps),
	}
	switch {
	case l.degraded():
		step.Message, step.unhealthy = fmt.Sprintf("%d of %d Apps unhealthy", l.Unhealthy, l.Apps), true
	case l.State == priorityv1.LayerStabilising:
		step.Until, step.Message = times.Of(l.StableAt), "deployed, and must stay healthy for its stabilisation delay"
	case l.lacks():
		step.Message += ", and it expects more"
	}
	t.steps = append(t.steps, step)
	deadlock := slices.IndexFunc(c.deadlocks, func(d scheduler.Deadlock) bool { return c.layers[d.Layer] == l && d.App.Name == "" })
	if deadlock >= 0 {
		t.deadlock(c, c.deadlocks[deadlock])
		return
	}
	t.follow(l, l.roots)
	// To a reader who cannot see them, the unhealthy Apps have no step of their own.
	if root := t.root(); root.Kind == KindLack && l.State == priorityv1.LayerDegraded {
		root.Tone, root.unhealthy = ToneTrouble, true
	}
}

// follow goes on to the most troubling of the blockers, which hold the given layer or one of its Apps.
func (t *trail) follow(l *layer, blockers []scheduler.Blocker) bool {
	blockers = slices.DeleteFunc(slices.Clone(blockers), func(b scheduler.Blocker) bool { return t.seen[t.appOf(b)] })
	if len(blockers) == 0 {
		return false
	}
	slices.SortStableFunc(blockers, func(a, b scheduler.Blocker) int { return cmp.Compare(t.toneOf(a).rank(), t.toneOf(b).rank()) })
	for _, other := range blockers[1:] {
		if a := t.appOf(other); a != nil && a.cause != scheduler.NoCause {
			other.Detail = a.describe().State
		}
		t.root().Others = append(t.root().Others, other.String())
	}
	switch b := blockers[0]; {
	case t.appOf(b) != nil && b.Reason == appv1.ReasonPaused && t.appOf(b).cause == scheduler.NoCause:
		t.pausedStage(t.appOf(b))
	case t.appOf(b) != nil:
		t.app(t.appOf(b), b.Detail)
	case b.Kind == scheduler.BlockerCluster:
		t.cluster(b.Key, policy.RankOf(l.Priority))
	default:
		t.lack(l, b)
	}
	return true
}

func (t *trail) appOf(b scheduler.Blocker) *app {
	if b.Kind != scheduler.BlockerApp {
		return nil
	}
	return t.m.app(b.Key)
}

func (t *trail) toneOf(b scheduler.Blocker) Tone {
	switch a := t.appOf(b); {
	case a != nil && a.tone() != ToneDone:
		return a.tone()
	case b.Kind == scheduler.BlockerPolicy, b.Kind == scheduler.BlockerMisplaced, (b.Kind == "" || b.Kind == scheduler.BlockerUnwritten) && b.Reason.IsTrouble():
		return ToneTrouble
	case b.Kind == "" && b.Reason == appv1.ReasonDeploying:
		return ToneActive
	case isVacancy(b), b.Kind == scheduler.BlockerUnwritten:
		return ToneQueued
	}
	return ToneHeld
}

// cluster adds a cluster that has its turn in a layer, and what keeps it from finishing.
func (t *trail) cluster(key types.NamespacedName, rank policy.Rank) {
	t.steps = append(t.steps, Step{Kind: KindCluster, Namespace: key.Namespace, Name: key.Name, Tone: ToneActive, Message: "has its turn"})
	if c := t.m.cluster(key); c != nil && c.layerOf(rank) != nil {
		t.layer(c.layerOf(rank))
	}
	if tone := t.root().Tone; tone == ToneTrouble || tone == ToneHeld {
		t.offer("or take "+key.Name+" out of the rollout, which frees its turn", "strata pause %s -n %s", key.Name, key.Namespace)
	}
}

// endOf is when time alone ends the App's wait, if that is known.
func (m *Model) endOf(a *app) time.Time {
	c := a.layer.cluster
	if a.cause == scheduler.CausePausedApp {
		return a.pause().Until
	}
	if a.cause != scheduler.CauseSettle || c.stored == nil {
		return time.Time{}
	}
	// The stored clocks, since those of the scheduler's result restart at every call until the controller has written them.
	last := c.stored.Status.Clocks.LastChange
	if a.DeletionTimestamp != nil {
		last = c.stored.Status.Clocks.LastDeletion
	}
	if end := last.Add(c.status.Settings.Settle.Duration); end.After(m.now) {
		return end.UTC()
	}
	return time.Time{}
}

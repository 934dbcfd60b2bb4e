package view

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/readiness"
	"strata.dev/strata/pkg/scheduler"
)

// unplaced stands for the layer of the Apps that the controller has not put in one yet.
const unplaced = "(no layer yet)"

// report fills the cluster in from what the controller wrote.
func (m *Model) report(c *cluster) {
	if c.stored != nil {
		c.status = c.stored.Status
	}
	for _, l := range c.status.Layers {
		c.layers = append(c.layers, &layer{LayerStatus: l, cluster: c})
	}
	var members int32
	objects := m.AppsOf(c.key)
	trust, known := m.Trust(c.key)
	// Only a trusted App can join a cluster from another namespace, which the reader may not see.
	mixed := known && (int(c.status.Apps) > len(objects) || slices.ContainsFunc(objects, func(a *appv1.App) bool { return trust.Trusts(a.Namespace) }))
	for _, object := range objects {
		a := m.reportedApp(c, object)
		a.guest = mixed && !trust.Trusts(object.Namespace)
		c.add(a)
		if !a.isMember() {
			continue
		}
		members++
		if a.layer.State == "" {
			a.layer.Apps++
			if a.Reason == appv1.ReasonDeployed {
				a.layer.Deployed++
			}
		}
		if a.health() != "" && !a.guest || a.isNewerThan(a.layer) || members > c.status.Apps {
			c.behind = "waiting for the controller to catch up with " + a.Name
		}
	}
	slices.SortStableFunc(c.layers, func(a, b *layer) int { return cmp.Compare(policy.RankOf(a.Priority), policy.RankOf(b.Priority)) })
	for _, l := range c.layers {
		l.roots = reportedRoots(l)
		// The Apps' statuses are written sooner than their layer's.
		if n := l.count((*app).degrades); n > l.Unhealthy && l.State != priorityv1.LayerFailed {
			l.State, l.Unhealthy = priorityv1.LayerDegraded, n
		}
	}
	for _, a := range c.apps {
		a.followWaitingFor()
	}
}

func (m *Model) reportedApp(c *cluster, object *appv1.App) *app {
	s := &object.Status
	ready := s.Ready()
	a := &app{App: object, Verdict: readiness.Verdict{Reason: appv1.Reason(ready.Reason), Message: ready.Message}}
	name := cmp.Or(s.Layer, unplaced)
	if i := slices.IndexFunc(c.layers, func(l *layer) bool { return l.Name == name }); i >= 0 {
		a.layer = c.layers[i]
	} else {
		a.layer = &layer{LayerStatus: priorityv1.LayerStatus{Name: name, Priority: s.Priority}, cluster: c}
		c.layers = append(c.layers, a.layer)
	}
	if object.DeletionTimestamp == nil && (s.ObservedGeneration != object.Generation || ready.Reason == "" || m.isOutdated(object)) {
		a.cause = scheduler.CauseStale
		a.Verdict = readiness.Verdict{Reason: appv1.ReasonSettling, Message: "the controller has not reported on the latest change yet"}
		return a
	}
	a.waitingFor, a.cause = s.WaitingFor, cmp.Or(scheduler.Cause(s.WaitingFor.Cause), m.inferCause(a))
	a.overridable = slices.Contains([]scheduler.Cause{
		scheduler.CauseLayer, scheduler.CauseDependency, scheduler.CauseBatch, scheduler.CauseTurn, scheduler.CauseStage, scheduler.CauseWindow,
	}, a.cause)
	return a
}

// inferCause serves a status without waitingFor, as controllers up to 0.1.0 write it.
func (m *Model) inferCause(a *app) scheduler.Cause {
	s := &a.Status
	says := func(p *appv1.Problem) bool { return p != nil && p.Reason == a.Reason }
	switch paused := a.Reason == appv1.ReasonPaused; {
	case says(s.Resolution.Problem):
		return scheduler.CauseProblem
	case says(s.Delivery.Obstacle):
		return scheduler.CauseObstacle
	case meta.IsStatusConditionTrue(s.Conditions, appv1.ConditionUpgradePending):
		return scheduler.CauseApproval
	case paused && a.pause().Holds(m.now):
		return scheduler.CausePausedApp
	case paused && a.layer.cluster.stored.Paused():
		return scheduler.CausePausedCluster
	case paused && s.Resolution.AdoptOnly:
		return scheduler.CauseAdoptOnly
	case a.Reason == appv1.ReasonDeleting && s.Admission.Removal == "" && a.hasFinalizer():
		return scheduler.CauseTeardown
	case a.Reason == appv1.ReasonDeploying && !s.InFlight():
		return scheduler.CauseUnhealthy
	}
	return causeOfReason[a.Reason]
}

var causeOfReason = map[appv1.Reason]scheduler.Cause{
	appv1.ReasonWaitingForLayer:      scheduler.CauseLayer,
	appv1.ReasonStabilising:          scheduler.CauseLayer,
	appv1.ReasonSettling:             scheduler.CauseSettle,
	appv1.ReasonWaitingForBatch:      scheduler.CauseBatch,
	appv1.ReasonWaitingForDependency: scheduler.CauseDependency,
	appv1.ReasonWaitingForCluster:    scheduler.CauseObstacle,
	appv1.ReasonDeploying:            scheduler.CauseDelivery,
	appv1.ReasonPaused:               scheduler.CausePausedPolicy,
	appv1.ReasonDeleting:             scheduler.CauseDelivery,
	appv1.ReasonFailed:               scheduler.CauseDelivery,
	appv1.ReasonInvalid:              scheduler.CauseBadDependency,
	appv1.ReasonConflict:             scheduler.CauseConflict,
}

// isNewerThan reports whether the App has moved on since its layer was last written as stable.
func (a *app) isNewerThan(l *layer) bool {
	deployedAt := cmp.Or(a.Status.Delivery.DeployedAt, &metav1.MicroTime{})
	return a.Reason != appv1.ReasonDeployed && a.Reason != appv1.ReasonPaused || deployedAt.After(l.Clocks.Members.Latest.Time)
}

// reportedRoots returns what keeps the layer from being stable. The Apps' statuses are written sooner than their
// layer's, so they decide for the Apps that the reader can see. Any other root has no Kind: it cannot be followed.
func reportedRoots(l *layer) (roots []scheduler.Blocker) {
	for _, a := range l.apps {
		if a.isMember() && (a.Reason != appv1.ReasonDeployed || a.Status.Delivery.Unhealthy != "" && !a.guest) {
			roots = append(roots, scheduler.Blocker{Kind: scheduler.BlockerApp, Key: keys.Of(a)})
		}
	}
	for _, stored := range l.WaitingFor {
		b := blockerOf(stored)
		if b.Detail == "" {
			b.Reason = appv1.ReasonDeploying
		}
		switch i := slices.IndexFunc(l.apps, func(a *app) bool { return a.Name == b.Key.Name }); {
		case b.Kind == scheduler.BlockerResource, b.Kind == scheduler.BlockerUnwritten, isVacancy(b), i >= 0 && b.Kind == scheduler.BlockerApp && l.apps[i].DeletionTimestamp != nil:
			roots = append(roots, blockerOf(stored))
		case i < 0:
			roots = append(roots, scheduler.Blocker{Detail: b.String(), Reason: b.Reason})
		}
	}
	return roots
}

func blockerOf(b appv1.Blocker) scheduler.Blocker {
	return scheduler.Blocker{
		Kind: scheduler.BlockerKind(b.Kind), Key: types.NamespacedName{Namespace: b.Namespace, Name: b.Name}, Detail: b.Detail, Reason: b.Reason,
	}
}

// followWaitingFor links the App to the layer or the Apps that it waits for, as far as the reader can see them.
func (a *app) followWaitingFor() {
	c, w := a.layer.cluster, &a.waitingFor
	if a.cause == scheduler.CauseLayer {
		// A layer of the platform is not the reader's layer of that name.
		if i := slices.IndexFunc(c.layers, func(l *layer) bool { return l.Name == w.Layer }); i >= 0 && !w.Platform {
			a.heldBy = c.layers[i]
		}
		return
	}
	for _, stored := range w.Blockers {
		if b := blockerOf(stored); b.Kind == scheduler.BlockerApp && c.apps[b.Key] != nil {
			a.blockers = append(a.blockers, b)
		}
	}
}

// reportedDeadlock returns the deadlock that the controller wrote, if the scheduler could not be asked.
func (c *cluster) reportedDeadlock() string {
	ready := meta.FindStatusCondition(c.status.Conditions, priorityv1.ConditionReady)
	if c.limit == "" || ready == nil || ready.Reason != priorityv1.ReasonDeadlock {
		return ""
	}
	return ready.Message
}

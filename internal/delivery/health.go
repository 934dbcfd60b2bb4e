package delivery

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/text"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/readiness"
)

// Health is what a monitor knows of a running release.
type Health struct {
	// Revision and DeployedAt tell which delivery is watched.
	Revision   appv1.Revision
	DeployedAt int64
	// Unhealthy and WasReady are those of the status. Degraded is what makes the condition Healthy False.
	Unhealthy, Degraded string
	WasReady            bool
	// RecoveredAt is kept apart, so that a short failure counts even if no reconcile saw it.
	RecoveredAt time.Time
	// WorkloadGone is set while a workload does not exist.
	WorkloadGone bool
	// Superseded is set once Helm's storage holds something else than the revision.
	Superseded bool
	// Watching is set while every workload's watch works. If it has not for a while, WatchError says why.
	Watching   bool
	WatchError string
	// ReadAt is a time after which every object has been read. It is zero until they have been.
	ReadAt time.Time
}

// KnownHealth returns the health that a status holds.
func KnownHealth(s *appv1.AppStatus) Health {
	d := &s.Delivery
	h := Health{Revision: s.DeployedRevision, DeployedAt: times.Of(d.DeployedAt).UnixMicro(), Unhealthy: d.Unhealthy, WasReady: d.WasReady || d.Unhealthy == ""}
	if healthy := s.Healthy(); healthy.Reason == appv1.ReasonUnhealthy {
		h.Degraded = strings.TrimSuffix(healthy.Message, member.Explained("", d.Diagnosis))
	}
	return h
}

// With returns the next health, with the time of the recovery if it is one.
func (h Health) With(next Health, now time.Time) Health {
	if h.Unhealthy != "" && next.Unhealthy == "" {
		next.RecoveredAt = now
	}
	return next
}

// describes reports whether the health, which may be nil, is of the delivery that the status holds.
func (h *Health) describes(s *appv1.AppStatus) bool {
	return h != nil && h.Revision == s.DeployedRevision && h.DeployedAt == times.Of(s.Delivery.DeployedAt).UnixMicro()
}

func applyHealth(app *appv1.App, s *appv1.AppStatus, h *Health, now time.Time) {
	d := &s.Delivery
	if !AwaitsReadiness(app) {
		h = new(KnownHealth(s))
		h.Unhealthy, h.Watching, h.ReadAt = "", true, now
	}
	if !h.describes(s) || !readiness.Running(s) {
		return
	}
	d.Unhealthy, d.WasReady = text.ForStatus(h.Unhealthy), h.WasReady && h.Unhealthy != ""
	if !h.RecoveredAt.IsZero() {
		d.RecoveredAt = times.Micro(h.RecoveredAt)
	}
	// Only a read at the end of the delay counts. A silent watch proves nothing.
	if OwesWatch(s) && !now.Before(s.Admission.WatchUntil.Time) && h.Unhealthy == "" && h.Watching && !h.ReadAt.Before(s.Admission.WatchUntil.Time) {
		d.WatchedUntil = s.Admission.WatchUntil
	}
	if d.Progress = ""; OwesWatch(s) && h.WatchError != "" {
		d.Progress = text.ForStatus("the workloads cannot be watched: " + h.WatchError)
	}
}

// setHealthy sets the condition Healthy. While nothing new is known, it stays as it is.
func setHealthy(app *appv1.App, s *appv1.AppStatus, h *Health, now time.Time) {
	c := s.Healthy()
	set := func(status metav1.ConditionStatus, reason, message string) {
		c.Type, c.Status, c.Reason, c.Message = appv1.ConditionHealthy, status, reason, text.ForStatus(localPort.ReplaceAllString(message, "->"))
	}
	well := func() { set(metav1.ConditionTrue, appv1.ReasonHealthy, "the release and its objects are healthy") }
	switch {
	case !AwaitsReadiness(app):
		if c.Type != "" {
			meta.RemoveStatusCondition(&s.Conditions, appv1.ConditionHealthy)
		}
		return
	case s.DeployedRevision == "":
		if c.Type != "" || app.Status.DeployedRevision != "" {
			set(metav1.ConditionFalse, appv1.ReasonReleaseGone, "the release is gone from the cluster")
		}
	case !s.Delivery.DeployedAt.Equal(app.Status.Delivery.DeployedAt) && s.Delivery.Unhealthy == "":
		well()
	case !h.describes(s):
	case h.WatchError != "":
		set(metav1.ConditionUnknown, appv1.ReasonUnobserved, h.WatchError)
	case h.Degraded != "":
		// While a change is in flight, the diagnosis is about that.
		if set(metav1.ConditionFalse, appv1.ReasonUnhealthy, h.Degraded); !s.InFlight() {
			c.Message = member.Explained(c.Message, s.Delivery.Diagnosis)
		}
	case h.ReadAt.IsZero():
	case h.Watching || c.Status == metav1.ConditionFalse:
		well()
	}
	if c.Type != "" {
		c.ObservedGeneration, c.LastTransitionTime = max(s.ObservedGeneration, 0), metav1.NewTime(now).Rfc3339Copy()
		meta.SetStatusCondition(&s.Conditions, c)
	}
}

// applyExpected answers the expectations, in their order. Until there is a new answer, the stored one stays.
func applyExpected(s *appv1.AppStatus, found []appv1.ExpectedResource) {
	found, s.Delivery.Expected = slices.Concat(found, s.Delivery.Expected), nil
	for _, asked := range s.Expectations {
		if i := slices.IndexFunc(found, func(f appv1.ExpectedResource) bool { return f.Expectation == asked }); i >= 0 {
			s.Delivery.Expected = append(s.Delivery.Expected, found[i])
		}
	}
}

// connection is what a client for an App's cluster is made from.
type connection struct{ secret, version, serviceAccount string }

func (f *Facts) connection() connection {
	return connection{f.App.Status.KubeConfigSecret, f.KubeConfig, f.App.Spec.ServiceAccountName}
}

// monitored is what a monitor was started for.
type monitored struct {
	connection
	waits, corrects bool
	checks          []appv1.HealthCheck
}

// takeHealth has a release read again that the monitor has seen someone else change.
func (s *State) takeHealth(f *Facts, now time.Time) {
	if h, status := f.Health, &f.App.Status; h.describes(status) && h.Superseded && readiness.Running(status) && !now.Before(s.nextSupersession) {
		s.recheck, s.monitored, s.nextSupersession = true, nil, now.Add(MinBackoff)
	}
}

// planMonitor has a running release followed for as long as its App exists.
func (s *State) planMonitor(p *Plan, f *Facts, now time.Time) {
	status, h := &f.App.Status, f.Health
	needed := f.App.DeletionTimestamp == nil && status.DeployedRevision != "" && member.WhyUnread(status) == ""
	if needed && readiness.Running(status) && OwesWatch(status) {
		if until := status.Admission.WatchUntil.Time; now.Before(until) {
			p.wakeAt(until)
		} else if h == nil || h.ReadAt.Before(until) {
			p.Reread = until
		}
	}
	if h != nil && h.Superseded && now.Before(s.nextSupersession) {
		p.wakeAt(s.nextSupersession)
	}
	// A monitor is kept where it can be, because a new one would forget how many Pods there have been.
	wanted, was := monitored{f.connection(), AwaitsReadiness(f.App), WatchesAllWorkloads(f.App), HealthChecks(f.App)}, s.monitored
	p.StopMonitor = h != nil && (!needed || !h.describes(status) || was == nil || was.connection != wanted.connection ||
		was.waits != wanted.waits || was.corrects != wanted.corrects || !slices.Equal(was.checks, wanted.checks))
	if !s.allStored() || !s.inspected(f, now) || s.recheck {
		return
	}
	if p.Monitor = needed && (h == nil || p.StopMonitor); p.Monitor {
		if s.monitored = new(wanted); s.running != nil && s.running.Revision == status.DeployedRevision {
			p.Running = s.running
		}
	}
	s.running = nil
}

// planExpectations has the objects followed that the scheduler asks after.
func (s *State) planExpectations(p *Plan, f *Facts) {
	asked := f.App.Status.Expectations
	if f.App.DeletionTimestamp != nil {
		asked = nil
	}
	if changed := !slices.Equal(asked, s.expectations) || asked != nil && s.expectedThrough != f.connection(); changed {
		p.StopExpecting, p.Expect = s.expectations != nil, asked != nil
		s.expectations, s.expectedThrough = asked, f.connection()
	}
}

// OwesWatch reports whether the scheduler waits to hear that the workloads were healthy at admission.watchUntil.
func OwesWatch(s *appv1.AppStatus) bool {
	return s.Admission.WatchUntil != nil && !s.Admission.WatchUntil.Equal(s.Delivery.WatchedUntil)
}

// healthEvent tells of a change of the condition Healthy, but not that a new release is.
func healthEvent(before, after *appv1.AppStatus) []Event {
	was, is := before.Healthy(), after.Healthy()
	switch {
	case is.Type == "" || is.Reason == cmp.Or(was.Reason, appv1.ReasonHealthy):
		return nil
	case is.Status == metav1.ConditionTrue:
		return []Event{{corev1.EventTypeNormal, is.Reason, is.Message}}
	}
	return []Event{{corev1.EventTypeWarning, is.Reason, is.Message}}
}

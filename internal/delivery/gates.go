package delivery

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/text"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/placement"
	"strata.dev/strata/pkg/readiness"
)

// Evidence is what was read on a target cluster when a change was about to begin.
type Evidence struct {
	ClusterID types.UID
	// Hold is the first thing that was found against an earlier layer, if any was.
	Hold *appv1.Hold
}

// Allows reports whether the App's admitted change may begin.
func (e Evidence) Allows(s *appv1.AppStatus, now time.Time) bool {
	return e.Hold == nil && !Replaced(s, e.ClusterID) && (s.Admission.StartBy == nil || now.Before(s.Admission.StartBy.Time))
}

// LackOfPromotion says what the status of an App in an earlier stage has against the other's upgrade, or returns "".
func LackOfPromotion(earlier, promoted *appv1.AppStatus) string {
	chart := promoted.Resolution.Chart
	if promoted.InFlight() {
		chart = promoted.Admission.Chart
	}
	switch f := member.Of(earlier); {
	case f.State() != member.Current:
		return "has a change pending"
	case chart != nil && f.RunsOlder(chart.Version):
		return "runs " + f.Version + ", not " + chart.Version
	}
	return ""
}

// Replaced reports whether the cluster of that ID is another than the one that the status speaks of.
func Replaced(s *appv1.AppStatus, id types.UID) bool {
	return id != "" && s.Delivery.ClusterID != "" && id != s.Delivery.ClusterID
}

// Gating is something that must be fit before a change begins: an App's release, or else an object that the App follows.
type Gating struct {
	App      *appv1.App
	Expected *appv1.Expectation
	layer    string
	priority int32
	platform bool
}

// Gating returns, earliest layer first, what the App's admission has passed among the candidates.
func (s Settings) Gating(app *appv1.App, candidates []appv1.App) (all []Gating) {
	gates, own := app.Status.Admission.Gates, placement.Of(app, s.Trust).Cluster
	for i := range candidates {
		other := &candidates[i]
		priorities, cluster := gates.Priorities, placement.Of(other, s.Trust).Cluster
		platform := cluster != own
		if platform {
			priorities = gates.PlatformPriorities
		}
		if platform && cluster != s.Trust.Platform() || !slices.Contains(gates.Namespaces, other.Namespace) || other.DeletionTimestamp != nil {
			continue
		}
		for j, e := range other.Status.Expectations {
			if slices.Contains(priorities, e.Priority) {
				all = append(all, Gating{other, &other.Status.Expectations[j], e.Layer, e.Priority, platform})
			}
		}
		if priority := other.Status.Priority; priority != nil && slices.Contains(priorities, *priority) && other.UID != app.UID && wasPassed(other, app) {
			all = append(all, Gating{other, nil, other.Status.Layer, *priority, platform})
		}
	}
	slices.SortStableFunc(all, func(a, b Gating) int {
		return cmp.Or(cmp.Compare(a.priority, b.priority), keys.Compare(keys.Of(a.App), keys.Of(b.App)))
	})
	return all
}

// wasPassed reports whether an App of an earlier layer counted when the other's change was admitted. One that has
// arrived since closes the gate only for later admissions.
func wasPassed(member, app *appv1.App) bool {
	s, admission := &member.Status, &app.Status.Admission
	// A creation's time is cut to the second.
	arrived := s.DeployedRevision == "" && s.Delivery.Fulfilled == nil && member.CreationTimestamp.Add(time.Second).After(admission.At.Time)
	return !arrived && s.Ready().Reason != string(appv1.ReasonConflict) &&
		!slices.Contains(admission.Gates.Except, appv1.Reference{Namespace: member.Namespace, Name: member.Name})
}

// Hold says that it was found unfit.
func (g Gating) Hold(detail string) *appv1.Hold {
	blocker := appv1.Blocker{Kind: "App", Namespace: g.App.Namespace, Name: g.App.Name, Detail: text.ForStatus(detail)}
	if e := g.Expected; e != nil {
		blocker.Kind, blocker.Namespace, blocker.Name = "Resource", e.Namespace, e.Kind+" "+e.Name
	}
	return &appv1.Hold{Layer: g.layer, Platform: g.platform, Priority: g.priority, Blocker: blocker}
}

// withdraw takes back an admission whose change has not begun, so that the scheduler decides it again.
func withdraw(s *appv1.AppStatus) {
	s.Delivery.Fulfilled, s.Delivery.Failure, s.Delivery.Progress = s.Admission.At, "", ""
	// What an earlier change has left behind keeps the App bound to its place.
	if readiness.Running(s) || s.Delivery.Installation == appv1.InstallationAbsent && !s.Delivery.Owned {
		s.AdmittedRevision, s.Admission.Chart = s.DeployedRevision, nil
	}
}

// applyHold records what a reading has found. The same finding in other words costs no write.
func applyHold(s *appv1.AppStatus, found *appv1.Hold, now time.Time) {
	switch was := s.Delivery.Held; {
	case found == nil:
		s.Delivery.Held = nil
	case was == nil || was.Layer != found.Layer || was.Stage != found.Stage || was.Blocker.Name != found.Blocker.Name:
		s.Delivery.Held = found.DeepCopy()
		if s.Delivery.Held.Since = *times.Micro(now); was != nil {
			s.Delivery.Held.Since = was.Since
		}
	}
}

// applyClusterID records the cluster that the release was read on. No admission carries over to a new one.
func applyClusterID(s *appv1.AppStatus, id types.UID) {
	if Replaced(s, id) && s.InFlight() {
		withdraw(s)
	}
	s.Delivery.ClusterID = cmp.Or(id, s.Delivery.ClusterID)
}

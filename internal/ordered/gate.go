package ordered

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	fluxmeta "github.com/fluxcd/pkg/apis/meta"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/pkg/placement"
)

const (
	// GateName is the name of the suspended HelmRelease, in Strata's namespace, that gates depend on.
	GateName = "strata-gate"
	// OpenAnnotation opens every gate while that HelmRelease has it.
	OpenAnnotation = "strata.dev/open"

	// AdmittedAnnotation opens a HelmRelease's gate while it holds its UID/generation.
	AdmittedAnnotation = "strata.dev/admitted"
	// OpenedAnnotation holds UID/generation/revision as they were when the gate was last opened, and outlasts its closing.
	OpenedAnnotation = "strata.dev/opened"
)

// Annotations are changes to an object's annotations. An empty value removes one.
type Annotations map[string]string

// IsGate reports whether the entry of dependsOn is a gate.
func IsGate(dependency helmv2.DependencyReference) bool { return dependency.Name == GateName }

// Gated reports whether the HelmRelease has its gate.
func (r Release) Gated() bool {
	return slices.ContainsFunc(r.Spec.DependsOn, func(d helmv2.DependencyReference) bool {
		return IsGate(d) && strings.Contains(d.ReadyExpr, AdmittedAnnotation)
	})
}

// OwnDependencies returns dependsOn without the gate.
func (r Release) OwnDependencies() (own []helmv2.DependencyReference) {
	for _, dependency := range r.Spec.DependsOn {
		if !IsGate(dependency) {
			own = append(own, dependency)
		}
	}
	return own
}

func (r Release) admission() string { return fmt.Sprintf("%s/%d", r.UID, r.Generation) }

// IsOpen reports whether the gate lets Flux act.
func (r Release) IsOpen() bool { return r.Annotations[AdmittedAnnotation] == r.admission() }

// Opened returns the last generation and revision that the gate was opened for. One that was copied from another
// object, as by a restore from backup, is none.
func (r Release) Opened() (int64, appv1.Revision) {
	parts := strings.Split(r.Annotations[OpenedAnnotation], "/")
	if len(parts) != 3 || parts[0] != string(r.UID) {
		return 0, ""
	}
	generation, _ := strconv.ParseInt(parts[1], 10, 64) // 0 is no generation.
	return generation, appv1.Revision(parts[2])
}

// Pending reports whether the HelmRelease or its source has been edited since the gate was last opened.
func (r Release) Pending() bool {
	_, opened := r.Opened()
	return opened == "" || opened != r.Revision()
}

// Opening opens the gate for the present revision, and asks Flux to look now and not at its next poll.
func (r Release) Opening() Annotations {
	return Annotations{
		AdmittedAnnotation: r.admission(), OpenedAnnotation: r.admission() + "/" + string(r.Revision()),
		fluxmeta.ReconcileRequestAnnotation: "strata-open-" + r.ResourceVersion,
	}
}

// Closing closes the gate. It does not interrupt what Flux has begun.
func Closing() Annotations { return Annotations{AdmittedAnnotation: ""} }

// Withdrawing closes a gate that Flux has not gone through, as if it had not been opened.
func Withdrawing() Annotations { return Annotations{AdmittedAnnotation: "", OpenedAnnotation: ""} }

// NextGate returns what to change about the gate apart from opening it for an admission, or nil. The gate stays open for
// the revision that runs, so that Flux goes on with what is its alone: drift, ranges and valuesFrom.
func (r Release) NextGate(s *appv1.AppStatus) Annotations {
	_, opened := r.Opened()
	facts, revision := member.Of(s), r.Revision()
	runs := revision != "" && (r.Delivered() == revision || facts.Running() && facts.Deployed == revision && (opened == "" || opened == revision))
	switch {
	// An edit that no policy has held, such as a source that was replaced.
	case opened != "" && r.Pending() && !runs && !r.Source.Held(),
		// A release that is gone is installed again in order.
		!facts.InFlight() && facts.Installation == appv1.InstallationAbsent:
		if r.IsOpen() {
			return Closing()
		}
	// Until the release has been read, it may be gone. Until the source has fetched, it may hold another revision's chart.
	case facts.InFlight(), facts.Installation == "" && facts.Obstacle == nil, !r.Source.fetched():
	case runs && (r.Pending() || !r.IsOpen()):
		return r.Opening()
	}
	return nil
}

// SourcePlan is what to do about a source.
type SourcePlan struct {
	// Mark says whether it should have OrderedByLabel.
	Mark bool
	// Close lists the HelmReleases to give ClosingFor before it is resumed.
	Close []Release
	// Resume is set if it is held and may go. Otherwise WaitsFor is a HelmRelease that keeps it held, if one does.
	Resume   bool
	WaitsFor *Release
}

// ClosingFor closes the gate ahead of the source's present edit, and has Flux confirm that it has seen that.
func (s *Source) ClosingFor() Annotations {
	return Annotations{AdmittedAnnotation: "", fluxmeta.ReconcileRequestAnnotation: s.closingRequest()}
}

func (s *Source) closingRequest() string {
	return fmt.Sprintf("strata-close-%s-%d", s.UID, s.Generation)
}

// PlanSource decides about a source, given the ordered HelmReleases that refer to it. It is resumed for the first that is
// admitted, once Flux is known to hold them all. Each one's gate is then opened when its own turn comes.
func PlanSource(source *Source, users []Release, trust placement.Trust) (plan SourcePlan) {
	needed := false
	for i, r := range users {
		if !r.MayHoldSource(trust) {
			continue
		}
		if plan.Mark = true; r.Pending() {
			s := r.StoredStatus()
			plan.WaitsFor = &users[i]
			needed = needed || s.InFlight() && s.AdmittedRevision == r.Revision() && !s.Admission.Suspended
		} else {
			// The edit has been undone, and its gate opens again only on the chart that it had.
			needed = needed || !r.IsOpen()
		}
	}
	if !source.Held() || plan.WaitsFor != nil && !needed {
		return plan
	}
	plan.WaitsFor = nil
	for i, r := range users {
		if !r.Pending() || r.DeletionTimestamp != nil {
			continue
		}
		if r.IsOpen() || r.Annotations[fluxmeta.ReconcileRequestAnnotation] != source.closingRequest() {
			plan.Close = append(plan.Close, r)
		}
		// helm-controller reads a HelmRelease from its cache, which may still show the gate open. A tenant can keep it
		// from ever confirming.
		if r.SpeaksForSource(trust) && (r.IsOpen() || r.Status.LastHandledReconcileAt != source.closingRequest()) {
			plan.WaitsFor = &users[i]
		}
	}
	plan.Resume = plan.WaitsFor == nil
	return plan
}

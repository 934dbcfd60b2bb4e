package scheduler

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/times"
)

// maxReadmitted is how many readmitted Apps of a rollout a ClusterLayers lists.
const maxReadmitted = 10

// timeRollout returns the rollout that is under way, and the last one that has ended.
func (p *pass) timeRollout() (current, last priorityv1.RolloutTimes) {
	current, last = p.Previous.Rollout, p.Previous.LastRollout
	var changing bool
	var end time.Time
	for i := range p.facts {
		f := &p.facts[i]
		if (p.states[i] == unmet || p.states[i] == queued) && (f.InFlight() || f.State() == member.Outdated) {
			changing, current.LastRequest.Time = true, times.Later(current.LastRequest.Time, f.RequestedAt)
			p.noteReadmission(&current, i)
		}
		if !f.AdmittedAt.IsZero() {
			end = times.Later(end, f.DeployedAt)
		}
	}
	if changing && current.Start.IsZero() {
		current.Start = metav1.NewMicroTime(p.now)
	}
	if changing || current.Start.IsZero() {
		return current, last
	}
	// The change was taken back, or its release was only adopted.
	if !end.After(current.Start.Time) {
		return priorityv1.RolloutTimes{}, last
	}
	for i := range p.result.Layers {
		switch l := &p.result.Layers[i]; {
		case l.Clocks.LastStable.Before(&l.Clocks.DeployedSince):
			return current, last
		case l.Policy.Delay > 0:
			end = times.Later(end, l.Clocks.LastStable.Time)
		}
	}
	current.End = metav1.NewMicroTime(end)
	return priorityv1.RolloutTimes{}, current
}

// noteReadmission keeps the time of an admission that this pass replaces, which the App's status will lose.
func (p *pass) noteReadmission(r *priorityv1.RolloutTimes, i int) {
	f, key := &p.facts[i], p.Apps[i].Key
	if f.InFlight() && p.result.Apps[i].Action.Changes() && len(r.Readmitted) < maxReadmitted && r.FirstAdmission(key).IsZero() {
		first := priorityv1.FirstAdmission{App: appv1.Reference{Namespace: key.Namespace, Name: key.Name}, At: metav1.NewMicroTime(f.AdmittedAt)}
		r.Readmitted = append(slices.Clip(r.Readmitted), first)
	}
}

package appset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/text"
)

// An AppSet's status lists so many problems, of so many bytes each.
const maxProblems, maxMessage = 50, 500

// Report is one cluster's part of an AppSet's status.
type Report struct {
	Selected bool
	Apps     int32
	Problems []priorityv1.AppSetProblem
	// Prunes is set while one of the cluster's Apps has yet to be seen deleted.
	Prunes bool
}

// Reports sums a cluster's outcomes up for each AppSet that has to do with it.
func (sets Sets) Reports(c Cluster, outcomes []Outcome) map[string]Report {
	reports := map[string]Report{}
	for _, s := range sets {
		if s.Selects(c) {
			reports[s.Name] = Report{Selected: true}
		}
	}
	for _, o := range outcomes {
		r := reports[o.Set]
		r.Prunes = r.Prunes || o.Verb == Prune
		if o.Problem == (Problem{}) {
			r.Apps++
		} else {
			r.Problems = append(r.Problems, priorityv1.AppSetProblem{
				Namespace: c.Key.Namespace, Cluster: c.Key.Name, App: o.App.Name, Reason: o.Problem.Reason, Message: text.Shorten(o.Problem.Message, maxMessage),
			})
		}
		reports[o.Set] = r
	}
	return reports
}

// Summarise returns the status that follows the previous one.
func (s *Set) Summarise(reports map[types.NamespacedName]Report, previous *priorityv1.AppSetStatus, now time.Time) priorityv1.AppSetStatus {
	status := priorityv1.AppSetStatus{ObservedGeneration: s.Generation, Conditions: slices.Clone(previous.Conditions)}
	// Clusters take turns, so that one tenant's problems cannot hide the others'.
	type ranked struct {
		priorityv1.AppSetProblem
		left, turn int
	}
	var all []ranked
	for _, fault := range s.Faults {
		all = append(all, ranked{AppSetProblem: priorityv1.AppSetProblem{Reason: priorityv1.AppSetInvalid, Message: text.Shorten(fault.Message, maxMessage)}})
	}
	for _, cluster := range slices.SortedFunc(maps.Keys(reports), keys.Compare) {
		r := reports[cluster]
		if status.Apps += r.Apps; r.Selected {
			status.Clusters++
		}
		for turn, p := range r.Problems {
			if all = append(all, ranked{p, 0, turn}); p.Reason == priorityv1.AppSetLeft {
				all[len(all)-1].left = 1
				status.Left++
			}
		}
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Or(a.left-b.left, a.turn-b.turn) })
	for i, p := range all {
		if i < maxProblems {
			status.Problems = append(status.Problems, p.AppSetProblem)
		} else {
			status.MoreProblems++
		}
	}

	ready := metav1.Condition{
		Type: priorityv1.ConditionReady, Status: metav1.ConditionTrue, ObservedGeneration: s.Generation, LastTransitionTime: metav1.NewTime(now).Rfc3339Copy(),
		Reason: string(priorityv1.AppSetWritten), Message: "every App is written",
	}
	switch faults := len(all) - int(status.Left); {
	case faults > 0:
		first := all[0]
		if ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, string(first.Reason), first.Message; first.App != "" {
			ready.Message = fmt.Sprintf("App %s/%s: %s", first.Namespace, first.App, first.Message)
		}
		if faults > 1 {
			ready.Message += fmt.Sprintf(" (and %d more)", faults-1)
		}
	case status.Clusters == 0:
		ready.Message = "no cluster is selected"
	}
	meta.SetStatusCondition(&status.Conditions, ready)
	return status
}

package scheduler

import (
	"fmt"
	"slices"
	"strings"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/pkg/readiness"
)

// named is how many things a message names before it only counts the rest.
const named = 5

// blocker names a member.
func (p *pass) blocker(i int, detail string) Blocker {
	return Blocker{Kind: BlockerKind(p.facts[i].Kind), Key: p.Apps[i].Key, Detail: detail}
}

// blockerOf describes a decided App to those that wait for it.
func (p *pass) blockerOf(i int) Blocker {
	b, d := p.blocker(i, ""), &p.result.Apps[i]
	switch {
	case d.Cause == CauseStale:
		b.Detail = "not resolved yet"
	case !d.Reason.IsTrouble() && (p.degraded(i) || p.facts[i].Running() && !p.healthy(i)):
		b.Detail = "unhealthy"
	case d.Cause == CauseDependency:
		b.Detail = "needs " + list(d.Blockers, func(b Blocker) string { return b.Key.Name })
	// Ordinary progress is left out, or every waiting App would be rewritten at each step of the layer.
	case d.Reason.IsTrouble(), d.Reason == appv1.ReasonPaused, d.Reason == appv1.ReasonWaitingForCluster,
		d.Reason == appv1.ReasonWaitingForDependency, d.Cause == CauseTurn:
		b.Detail = string(d.Reason)
	default:
		return b
	}
	b.Reason = d.Reason
	return b
}

// sortByUrgency puts the most troubling first. In a healthy rollout all are alike, and one look tells so.
func sortByUrgency(all []Blocker) {
	if order := func(a, b Blocker) int { return urgency(b) - urgency(a) }; !slices.IsSortedFunc(all, order) {
		slices.SortStableFunc(all, order)
	}
}

// urgency ranks a blocker by how likely it is to need someone's help.
func urgency(b Blocker) int {
	switch {
	case b.Detail == "":
		return 0
	case b.Kind == BlockerPolicy, b.Kind == BlockerMisplaced, b.Reason.IsTrouble():
		return 3
	case b.Reason == appv1.ReasonSettling:
		return 1
	}
	return 2
}

// holdVerdict is what the Apps that the layer holds say.
func holdVerdict(l *Layer) readiness.Verdict {
	switch {
	case l.State == priorityv1.LayerStable:
		return readiness.Verdict{}
	case l.State != priorityv1.LayerStabilising:
		return waitingForLayer(l, l.Roots)
	}
	message := fmt.Sprintf("waiting for %s to stay healthy for %s", l.title(), l.Policy.Delay)
	if len(l.Roots) > 0 {
		message += ": " + blockers(l.Roots)
	}
	return readiness.Verdict{Reason: appv1.ReasonStabilising, Message: message}
}

func waitingForLayer(l *Layer, roots []Blocker) readiness.Verdict {
	return readiness.Verdict{Reason: appv1.ReasonWaitingForLayer, Message: "waiting for " + l.title() + ": " + blockers(roots)}
}

func (l *Layer) title() string {
	if l.Platform {
		return "the platform's layer " + l.Name
	}
	return "layer " + l.Name
}

func blockers(all []Blocker) string { return list(all, Blocker.String) }

// list names the first few items and counts the rest.
func list[T any](items []T, name func(T) string) string {
	var text strings.Builder
	for i, item := range items[:min(len(items), named)] {
		if i > 0 {
			text.WriteString(", ")
		}
		text.WriteString(name(item))
	}
	if len(items) > named {
		fmt.Fprintf(&text, " and %d more", len(items)-named)
	}
	return text.String()
}

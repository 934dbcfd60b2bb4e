package view

import (
	"slices"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/pkg/scheduler"
)

// LayerDeleting is shown for a layer that holds only deleted Apps. Those are no members, so a status has no such state.
const LayerDeleting priorityv1.LayerState = "Deleting"

// noteRemoval shows the layers that are being emptied as such. Where the whole cluster goes, it also drops what they
// expect: that holds nothing any more, and would pass for the root cause.
func (c *cluster) noteRemoval() {
	var members, deleted int32
	for _, l := range c.layers {
		members, deleted = members+l.members(), deleted+l.deleted()
	}
	c.removed = deleted > 0 && members == 0
	for _, l := range c.layers {
		if c.removed {
			l.LayerStatus, l.roots = priorityv1.LayerStatus{Name: l.Name, Priority: l.Priority, State: priorityv1.LayerEmpty}, nil
		}
		if l.deleted() > 0 && l.members() == 0 && (l.State == priorityv1.LayerEmpty || l.State == "") {
			l.State = LayerDeleting
		}
	}
}

// isVacancy reports whether the blocker stands for a member that has just gone, and may be created again.
func isVacancy(b scheduler.Blocker) bool { return b.Kind == scheduler.BlockerApp && b.Key.Name == "" }

func (l *layer) members() int32 { return l.count((*app).isMember) }

func (l *layer) deleted() int32 {
	return l.count(func(a *app) bool { return a.DeletionTimestamp != nil })
}

func (l *layer) count(counts func(*app) bool) (n int32) {
	for _, a := range l.apps {
		if counts(a) {
			n++
		}
	}
	return n
}

// mostPressing returns the first of the Apps that most need attention, or nil if there are none.
func mostPressing(apps []*app) *app {
	if len(apps) == 0 {
		return nil
	}
	return slices.MinFunc(apps, func(a, b *app) int { return a.tone().rank() - b.tone().rank() })
}

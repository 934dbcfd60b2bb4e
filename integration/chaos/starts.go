package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"strata.dev/strata/integration/localcluster"
)

// maxReadingAge is how old the reading of the target may be on which a change goes ahead.
const maxReadingAge = 5 * time.Second

// tally counts the starts that had an earlier layer.
type tally struct {
	judged int
	// afterDamage followed damage to an earlier layer in their round.
	afterDamage int
	// excused found an earlier layer unfit, which a reading within its age need not have shown.
	excused int
	// retries are further Helm revisions of a change that had begun. They are not judged.
	retries int
}

func (t tally) String() string {
	return fmt.Sprintf("%d starts judged: %d after damage to an earlier layer, %d excused by a reading's age; %d retries",
		t.judged, t.afterDamage, t.excused, t.retries)
}

// judgeStarts looks at the target at each of a round's starts, and returns those that were early.
func (t *tally) judgeStarts(r *round, history localcluster.Events) error {
	states := map[*member][]state{}
	for _, m := range r.members {
		states[m] = r.statesOf(m, history)
	}
	var errs []error
	for _, m := range r.members {
		own, change := states[m], r.startOfChange(m, states[m])
		var previous uint64
		for i, start := range own {
			if !isStart(start.Event) || start.ResourceVersion <= r.mark || m.layer == coreLayer {
				continue
			}
			isChange := start.ResourceVersion == change
			// An edit may supersede a reinstall that is under way. That is no retry.
			if i > 0 && own[i-1].unfinished && (!isChange || r.editedAt[m] < previous) {
				t.retries++
			} else {
				errs = append(errs, t.judgeStart(r, m, start.Event, isChange, states))
			}
			previous = start.ResourceVersion
		}
	}
	return errors.Join(errs...)
}

// judgeStart checks that each earlier member was fit at some moment at which Strata may have read it. If the start is
// that of the round's change, the earlier members' changes must have been ready too.
func (t *tally) judgeStart(r *round, m *member, start localcluster.Event, isChange bool, states map[*member][]state) error {
	oldest := start.Time.Add(-maxReadingAge)
	cause := r.causeOf(m, states[m], oldest)
	if isChange {
		cause = max(cause, r.editedAt[m])
	}
	var afterDamage, excused bool
	for _, earlier := range r.members {
		if earlier.cluster != m.cluster || earlier.layer >= m.layer {
			continue
		}
		before := slices.DeleteFunc(slices.Clone(states[earlier]), func(s state) bool { return s.ResourceVersion > start.ResourceVersion })
		if isChange && slices.Contains(r.changed, earlier) && earlier != r.fixed && !slices.ContainsFunc(before, isCurrent) {
			return fmt.Errorf("%s started before the change of %s was ready:\n  %s", m.name(), earlier.name(), start)
		}
		// fell is the event that ended the last time of being fit.
		var fell state
		fit := false
		for _, s := range before {
			if fit && !s.fit() {
				fell = s
			}
			fit = s.fit()
		}
		if !fit && (fell.ResourceVersion <= cause || fell.Time.Before(oldest)) {
			return fmt.Errorf("%s started before %s had its release and was healthy; the start's cause came at #%d:\n  %s\n  %s",
				m.name(), earlier.name(), cause, fell.Event, start)
		}
		excused = excused || !fit
		afterDamage = afterDamage || slices.ContainsFunc(r.damage, func(d damage) bool { return d.hits(earlier) && d.to < start.ResourceVersion })
	}
	t.judged++
	if afterDamage {
		t.afterDamage++
	}
	if excused {
		t.excused++
	}
	return nil
}

// causeOf returns where in the history the App was edited or lost its release. A reading follows the admission, and
// that its cause. Of several causes it is the first that may still have had an admission open at the oldest reading.
func (r *round) causeOf(m *member, states []state, oldest time.Time) uint64 {
	var settled uint64
	for _, s := range states {
		if s.Status == "deployed" && s.Type != localcluster.Deleted && s.current && s.Time.Before(oldest) {
			settled = s.ResourceVersion
		}
	}
	var causes []uint64
	if at, edited := r.editedAt[m]; edited && at >= settled {
		causes = append(causes, at)
	}
	for _, d := range r.damage {
		if d.kind.removes() && d.hits(m) && d.to >= settled {
			causes = append(causes, d.to)
		}
	}
	if len(causes) == 0 {
		return r.mark
	}
	return slices.Min(causes)
}

// startOfChange returns the resourceVersion of the start that carried the round's change of a member, or 0.
func (r *round) startOfChange(m *member, states []state) (version uint64) {
	if !slices.Contains(r.changed, m) {
		return 0
	}
	for _, s := range states {
		switch {
		case s.ResourceVersion <= r.mark:
		case isStart(s.Event) && r.suffered(m, harm.removes) == 0:
			return s.ResourceVersion
		case isStart(s.Event):
			// This may be a reinstall of what ran before. Only the workload tells.
			version = s.ResourceVersion
		case m.wants(s.Event):
			return version
		}
	}
	return 0
}

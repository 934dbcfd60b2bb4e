// Package window compiles ChangeWindows, and says when they let an upgrade start.
package window

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/glob"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/policy"
)

// A search for the next opening or closing ends at either limit.
const (
	horizon  = 5 * 366 * 24 * time.Hour
	maxSteps = 50_000
)

// Window is a compiled ChangeWindow.
type Window struct {
	Name string
	// Err says why the window cannot be read. It is then closed.
	Err error

	version     string
	spec        *priorityv1.ChangeWindowSpec
	allow, deny []period
}

// Set is a list of windows, by name. It is open when all of them are.
type Set []*Window

// Compile compiles the windows. The result refers to their specs, which must not be modified afterwards.
func Compile(sources []priorityv1.ChangeWindow) (set Set) {
	for i := range sources {
		source := &sources[i]
		w := &Window{Name: source.Name, spec: &source.Spec, version: fmt.Sprintf("%s/%s/%d;", source.Name, source.UID, source.Generation)}
		w.allow, w.deny = w.parse("allow", source.Spec.Allow), w.parse("deny", source.Spec.Deny)
		set = append(set, w)
	}
	slices.SortFunc(set, func(a, b *Window) int { return cmp.Compare(a.Name, b.Name) })
	return set
}

func (w *Window) parse(field string, sources []priorityv1.Period) (periods []period) {
	for i, source := range sources {
		p, err := parsePeriod(source)
		if periods = append(periods, p); err != nil && w.Err == nil {
			w.Err = fmt.Errorf("%s[%d]: %w", field, i, err)
		}
	}
	return periods
}

func (s Set) filter(keep func(*Window) bool) (kept Set) {
	for _, w := range s {
		if keep(w) {
			kept = append(kept, w)
		}
	}
	return kept
}

func covers(globs []string, name string) bool { return len(globs) == 0 || glob.Index(globs, name) >= 0 }

// ForCluster returns the windows that cover the cluster.
func (s Set) ForCluster(name string) Set {
	return s.filter(func(w *Window) bool { return covers(w.spec.Clusters, name) })
}

// ForLayer returns the windows that cover the layer.
func (s Set) ForLayer(l *policy.Layer) Set {
	return s.filter(func(w *Window) bool {
		return covers(w.spec.Layers, l.Name) || slices.ContainsFunc(l.Policies, func(p *policy.Policy) bool { return covers(w.spec.Layers, p.Name) })
	})
}

// WithoutOverride returns the windows that an override does not pass.
func (s Set) WithoutOverride() Set {
	return s.filter(func(w *Window) bool { return !ptr.Deref(w.spec.AllowOverride, true) })
}

// Version changes whenever one of the windows does.
func (s Set) Version() string {
	var version strings.Builder
	for _, w := range s {
		version.WriteString(w.version)
	}
	return version.String()
}

// State is what some windows say at one time.
type State struct {
	// ClosedBy names the first that is closed, and Why says in words that follow its name how. Both are empty if all are open.
	ClosedBy, Why string
	// Opens is when all are next open. It is zero if no such time is in sight.
	Opens time.Time
	// Until is how long the state holds for certain. The zero time is for ever.
	Until time.Time
}

// At returns the state of the windows.
func (s Set) At(now time.Time) State {
	state := s.step(now)
	t := state.Until
	for steps := 0; !t.IsZero() && t.Sub(now) < horizon && steps < maxSteps; steps++ {
		later := s.step(t)
		if (later.ClosedBy == "") != (state.ClosedBy == "") {
			if later.ClosedBy == "" {
				state.Opens = t
			}
			break
		}
		if t = later.Until; state.ClosedBy == "" {
			state.Until = t
		}
	}
	return state
}

// step is At without looking beyond the end of one period.
func (s Set) step(t time.Time) (open State) {
	for _, w := range s {
		why, until := w.at(t)
		if why != "" {
			return State{ClosedBy: w.Name, Why: why, Until: until}
		}
		open.Until = times.Earlier(open.Until, until)
	}
	return open
}

// at says why the window is closed, or returns "", and how long that holds at least.
func (w *Window) at(t time.Time) (why string, until time.Time) {
	if w.Err != nil {
		return "cannot be read: " + w.Err.Error(), time.Time{}
	}
	for i := range w.deny {
		inForce, change := w.deny[i].at(t)
		if inForce {
			return "denies upgrades" + w.deny[i].aside(), change
		}
		until = times.Earlier(until, change)
	}
	var opens time.Time
	why = "allows no upgrade now"
	next := -1
	for i := range w.allow {
		inForce, change := w.allow[i].at(t)
		if inForce {
			return "", times.Earlier(until, change)
		}
		if earlier := times.Earlier(opens, change); !earlier.Equal(opens) {
			opens, next = earlier, i
		}
	}
	switch {
	case len(w.allow) == 0:
		return "", until
	case next >= 0:
		why += w.allow[next].aside()
	}
	return why, opens
}

func (p *period) aside() string {
	if p.reason == "" {
		return ""
	}
	return " (" + p.reason + ")"
}

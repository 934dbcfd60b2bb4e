package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/manifest"
	"strata.dev/strata/pkg/placement"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/scheduler"
)

// halt is a cluster on which the scheduler admits nothing more.
type halt struct {
	*simulation
	snapshot *scheduler.Snapshot
	result   *scheduler.Result
	// holder is the index of the first layer that holds the later ones, or -1.
	holder int
	// pendingChildren holds, under each of their names, the Apps that a bundle has yet to create.
	pendingChildren map[string]*simulatedApp
	decisions       map[*simulatedApp]*scheduler.Decision
	deadlocks       map[want]scheduler.Deadlock
	// A bundle is opaque if the input has none of its children, so that it may create anything.
	opaqueHeld, opaqueDeployed bool
}

// want is a name that an App needs, or without an App one that a layer expects.
type want struct {
	layer int
	app   types.NamespacedName
	name  string
}

// wait is an App or a layer that cannot go on, and what it lacks.
type wait struct {
	layer int
	// app is nil if the layer's policies expect something.
	app   *simulatedApp
	lacks []scheduler.Blocker
}

// explainHalt reports and waives what the cluster waits for, and returns false if that is nothing.
func (r *simulation) explainHalt(s *scheduler.Snapshot, result *scheduler.Result) bool {
	h := newHalt(r, s, result)
	if h.explainInvalid() || h.explainDependsOn() {
		return true
	}
	// Waiting for a bundle's child is a deadlock only if nothing else keeps the bundle back, so it is judged last.
	var plain, holding, others []wait
	for _, w := range h.waits() {
		switch {
		case !slices.ContainsFunc(w.lacks, func(b scheduler.Blocker) bool { return h.awaitedChild(w, b) != nil }):
			plain = append(plain, w)
		case w.layer == h.holder:
			holding = append(holding, w)
		default:
			others = append(others, w)
		}
	}
	for _, waits := range [][]wait{plain, holding, others} {
		for _, w := range waits {
			h.explain(w)
		}
		if len(waits) > 0 {
			return true
		}
	}
	return h.explainCycle()
}

func newHalt(r *simulation, s *scheduler.Snapshot, result *scheduler.Result) *halt {
	h := &halt{
		simulation: r, snapshot: s, result: result,
		holder:          slices.IndexFunc(result.Layers, func(l scheduler.Layer) bool { return l.Holds }),
		pendingChildren: map[string]*simulatedApp{},
		decisions:       make(map[*simulatedApp]*scheduler.Decision, len(s.Apps)),
		deadlocks:       map[want]scheduler.Deadlock{},
	}
	for _, a := range r.apps[s.Cluster] {
		if !a.appeared {
			for _, name := range a.names() {
				h.pendingChildren[name] = a
			}
		}
	}
	for i := range s.Apps {
		a, d := r.byKey[s.Apps[i].Key], &result.Apps[i]
		h.decisions[a] = d
		if placement.IsBundle(a.App.App) && len(a.children) == 0 {
			h.opaqueHeld = h.opaqueHeld || d.Cause == scheduler.CauseLayer
			h.opaqueDeployed = h.opaqueDeployed || d.Cause == scheduler.NoCause
		}
	}
	for _, d := range result.Deadlocks {
		h.deadlocks[want{d.Layer, d.App, d.Needs}] = d
	}
	return h
}

// explainInvalid handles the dependencies that the scheduler refuses outright.
func (h *halt) explainInvalid() (progress bool) {
	needs := map[types.NamespacedName]string{}
	for _, d := range h.result.Deadlocks {
		needs[d.App] = d.Needs
	}
	for i := range h.snapshot.Apps {
		a, d := h.byKey[h.snapshot.Apps[i].Key], &h.result.Apps[i]
		if d.Cause != scheduler.CauseBadDependency || a.waived {
			continue
		}
		if name, misplaced := needs[keys.Of(a.App.App)]; misplaced {
			h.findings.add(manifest.Error, h.snapshot.Cluster, a.need(name).At, "deadlock: %s", d.Message)
		} else {
			h.findings.add(manifest.Error, h.snapshot.Cluster, a.At("spec", "dependencies"), "App %s: %s", a.Name, d.Message)
		}
		h.waive(a)
		progress = true
	}
	return progress
}

func (h *halt) waive(a *simulatedApp) {
	a.waived = true
	h.deploy(a)
}

func (h *halt) waits() (waits []wait) {
	for i := range h.snapshot.Apps {
		a, d := h.byKey[h.snapshot.Apps[i].Key], &h.result.Apps[i]
		// One that waits for an App which is itself halted will follow that App.
		follows := slices.ContainsFunc(d.Blockers, func(b scheduler.Blocker) bool {
			other := h.decisions[h.byKey[b.Key]]
			return d.Cause == scheduler.CauseDependency && b.Kind == scheduler.BlockerApp && other != nil && other.Cause != scheduler.NoCause
		})
		if d.Cause == scheduler.CauseDependency && !follows && !a.waived {
			waits = append(waits, wait{h.snapshot.Apps[i].Layer, a, d.Blockers})
		}
	}
	if h.holder >= 0 {
		lacks := slices.DeleteFunc(slices.Clone(h.result.Layers[h.holder].Roots), func(b scheduler.Blocker) bool { return b.Kind == scheduler.BlockerApp })
		if len(lacks) > 0 && !h.waived[clusterLayer{h.snapshot.Cluster, h.snapshot.Layers[h.holder].Rank}] {
			waits = append(waits, wait{h.holder, nil, lacks})
		}
	}
	return waits
}

// awaitedChild returns an App that would meet the need if its bundle were deployed, or nil.
func (h *halt) awaitedChild(w wait, b scheduler.Blocker) *simulatedApp {
	if b.Kind == scheduler.BlockerMissing {
		return h.pendingChildren[b.Key.Name]
	}
	if b.Kind == scheduler.BlockerMinApps {
		for _, a := range h.apps[h.snapshot.Cluster] {
			if layer, _ := h.snapshot.Layers.Place(policy.Subject{App: a.App.App, Release: a.where.Release.Name}); !a.appeared && layer == w.layer {
				return a
			}
		}
	}
	return nil
}

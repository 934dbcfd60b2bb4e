package scheduler

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/times"
)

// gate lists the layers before a layer.
type gate struct {
	// earlier are those that are not empty, earliest first.
	earlier []earlierLayer
	// expired is one that would hold the layer but for maxWait.
	expired *Layer
}

type earlierLayer struct {
	*Layer
	// of is the pass that the layer belongs to, and index its place there.
	of    *pass
	index int
	// closed is set if it holds the later layer.
	closed bool
}

// gateOf returns a gate that is valid until the next call. With one for each layer, they would take the square of their number.
func (p *pass) gateOf(layer int) gate {
	g := gate{earlier: p.earlier[:0]}
	own := &p.Layers[layer]
	for _, q := range [...]*pass{p.platform, p} {
		for j := 0; q != nil && j < len(q.Layers) && q.Layers[j].Rank < own.Rank; j++ {
			l := &q.result.Layers[j]
			if l.State != priorityv1.LayerEmpty {
				g.earlier = append(g.earlier, earlierLayer{l, q, j, l.Holds || l.AwaitsTurn && len(own.Clusters) > 0 && !l.lapsed()})
			}
			if l.Expired && g.expired == nil {
				g.expired = l
			}
		}
	}
	p.earlier = g.earlier
	return g
}

// lapsed reports whether the layer has stopped holding others, stable or not.
func (l *Layer) lapsed() bool { return l.Expired || l.Policy.Bootstrap && l.Clocks.Bootstrapped }

// overrides reports whether the App's override annotation counts in the layer.
func (p *pass) overrides(i int, layer *Layer) bool {
	return layer.Policy.AllowOverride && p.overridden(i)
}

func (p *pass) overridden(i int) bool {
	return p.Apps[i].Override != "" && p.Apps[i].Override == p.facts[i].Desired
}

func (p *pass) passesGate(i int, g gate) bool {
	app, d := &p.Apps[i], &p.result.Apps[i]
	for _, l := range g.earlier {
		ready, roots := l.ready, l.Roots
		closed := l.closed && (!app.Bundle || l.Platform || !p.stableWithoutChildren(l.index, i))
		if !closed {
			blocker, unfit := p.foundUnfit(i, l)
			if !unfit {
				continue
			}
			roots = []Blocker{blocker}
			ready = waitingForLayer(l.Layer, roots)
		}
		if p.overrides(i, l.Layer) {
			d.Overridden = true
			continue
		}
		d.Cause, d.Verdict, d.HeldBy, d.Blockers, d.dropsHold = CauseLayer, ready, l.Layer, roots, closed
		d.Overridable = l.Policy.AllowOverride && !slices.ContainsFunc(g.earlier, func(l earlierLayer) bool { return l.closed && !l.Policy.AllowOverride })
		if l.Platform {
			p.holding[app.Layer] = true
		} else {
			p.holding[l.index] = true
		}
		return false
	}
	d.PastMaxWait, d.gates = g.expired, p.gatesToRead(i, g)
	for _, l := range g.earlier {
		if p.outwaited(i, l) {
			d.PastMaxWait = l.Layer
		}
	}
	return true
}

// outwaited reports whether the deployer's finding has held the App for the layer's maxWait. A finding names only the
// earliest unfit layer, so those before it count too: they may have been outwaited before.
func (p *pass) outwaited(i int, l earlierLayer) bool {
	h := p.facts[i].Held
	return h != nil && !h.Stage && l.Policy.MaxWait > 0 && (h.Layer == "" || *l.Priority <= h.Priority) && p.reached(h.Since.Add(l.Policy.MaxWait))
}

// foundUnfit returns what holds this App in a layer that does not hold every App.
func (p *pass) foundUnfit(i int, l earlierLayer) (Blocker, bool) {
	f := &p.facts[i]
	for _, j := range l.guests {
		if guest := &p.facts[j]; p.Apps[i].Guest && !l.lapsed() && guest.Unhealthy != "" && p.waits(&p.Apps[j]) && !p.descends(j, i) {
			return p.blocker(j, "unhealthy"), true
		}
	}
	if h := f.Held; h != nil && !h.Stage && !l.lapsed() && !p.outwaited(i, l) && (h.Layer == "" || h.Layer == l.Name && h.Platform == l.Platform) {
		key := types.NamespacedName{Namespace: h.Blocker.Namespace, Name: h.Blocker.Name}
		return Blocker{Kind: BlockerKind(h.Blocker.Kind), Key: key, Detail: h.Blocker.Detail}, true
	}
	return l.of.elsewhere(l.index, p.Apps[i].KubeConfigSecret, f.ClusterID)
}

// gatesToRead returns what the deployer must find fit on the target before the App's change begins, or nil.
func (p *pass) gatesToRead(i int, g gate) *appv1.Gates {
	var gates appv1.Gates
	app := &p.Apps[i]
	for _, l := range g.earlier {
		if l.lapsed() || p.overrides(i, l.Layer) || p.outwaited(i, l) {
			continue
		}
		if l.Platform {
			gates.PlatformPriorities = append(gates.PlatformPriorities, *l.Priority)
		} else {
			gates.Priorities = append(gates.Priorities, *l.Priority)
		}
		for _, from := range l.readFrom {
			if from.guest && !app.Guest {
				continue
			}
			gates.OtherShards = gates.OtherShards || from.shard != app.Shard
			if !slices.Contains(gates.Namespaces, from.namespace) {
				gates.Namespaces = append(gates.Namespaces, from.namespace)
			}
		}
		if app.Bundle && !l.Platform {
			for _, j := range p.members[l.index] {
				if p.descends(j, i) {
					gates.Except = append(gates.Except, appv1.Reference{Namespace: p.Apps[j].Key.Namespace, Name: p.Apps[j].Key.Name})
				}
			}
		}
	}
	if gates.Namespaces == nil {
		return nil
	}
	return new(gates)
}

// stableWithoutChildren reports whether the layer is unstable only on account of the bundle's own descendants.
// The bundle's next revision may be what fixes them.
func (p *pass) stableWithoutChildren(layer, bundle int) bool {
	l := &p.result.Layers[layer]
	if len(p.unmetExpectations(layer))+len(p.uncertain(layer)) > 0 {
		return false
	}
	var since time.Time
	children := false
	for _, i := range p.members[layer] {
		switch {
		case p.descends(i, bundle):
			children = true
		case p.states[i] != met && (p.states[i] != queued || len(p.Layers[p.Apps[bundle].Layer].Clusters) > 0):
			return false
		default:
			since = times.Later(since, p.facts[i].HealthySince())
		}
	}
	if since.After(p.now.Add(l.Policy.Delay)) {
		since = p.clocks.LastChange.Time // The clock has been set back.
	}
	// The layer's own clock speaks of the children too, so the delay is counted from the others' stamps.
	return children && (l.Policy.Delay == 0 || p.reached(since.Add(l.Policy.Delay)))
}

// descends reports whether the bundle holds the App, directly or through other bundles.
func (p *pass) descends(app, bundle int) bool {
	// Parentage comes from objects that users can edit, so it may be circular.
	for range len(p.Apps) {
		if app = p.Apps[app].Parent; app == NoParent || app == bundle {
			return app == bundle
		}
	}
	return false
}

package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"strata.dev/strata/internal/console"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/manifest"
	"strata.dev/strata/pkg/catalog"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/scheduler"
)

// explain reports a wait and waives it.
func (h *halt) explain(w wait) {
	undecided := slices.ContainsFunc(w.lacks, h.hangsOnCatalog)
	for _, b := range w.lacks {
		if h.hangsOnCatalog(b) || undecided && w.app.need(b.Key.Name).Alternative {
			continue
		}
		severity, message := h.describe(w, b)
		h.findings.add(severity, h.snapshot.Cluster, h.position(w, b), "%s", message)
	}
	if w.app != nil {
		h.waive(w.app)
	} else {
		h.waived[clusterLayer{h.snapshot.Cluster, h.snapshot.Layers[w.layer].Rank}] = true
	}
}

// hangsOnCatalog reports whether the blocker is an App whose exact version the files do not give.
func (h *halt) hangsOnCatalog(b scheduler.Blocker) bool {
	other := h.byKey[b.Key]
	return b.Kind == scheduler.BlockerApp && (other.Spec.Version == "" || catalog.IsRange(other.Spec.Version))
}

func (h *halt) describe(w wait, b scheduler.Blocker) (manifest.Severity, string) {
	layer := &h.snapshot.Layers[w.layer]
	key := want{layer: w.layer, name: b.Key.Name}
	lack := fmt.Sprintf("layer %s expects %s", layer.Name, b.Key.Name)
	if w.app != nil {
		key.app = keys.Of(w.app.App.App)
		lack = fmt.Sprintf("%s, in layer %s, needs %s", w.app.Name, layer.Name, b.Key.Name)
		if w.app.need(b.Key.Name).Alternative {
			lack += " (or an alternative)"
		}
	} else if b.Kind == scheduler.BlockerMinApps {
		lack = fmt.Sprintf("layer %s expects at least %s", layer.Name, console.Count(int(layer.Expect.MinApps), "App"))
	}
	severity, end := severityIn(layer)

	deadlock, named := h.deadlocks[key]
	switch child := h.awaitedChild(w, b); {
	case child != nil:
		return severity, "deadlock: " + lack + h.describePendingChild(child, deadlock) + end
	case named && (b.Kind == scheduler.BlockerMisplaced || h.opaqueHeld):
		return severity, "deadlock: " + deadlock.String() + end
	case b.Kind == scheduler.BlockerHelmRelease:
		return manifest.Warning, fmt.Sprintf("layer %s expects the HelmRelease %s, which is not in the input", layer.Name, b.Key.Name)
	case b.Kind == scheduler.BlockerApp:
		return manifest.Error, fmt.Sprintf("%s, whose %s", lack, b.Detail)
	}

	absence := ", which is not in the input"
	if b.Kind == scheduler.BlockerMinApps {
		absence = fmt.Sprintf(", and the input has %d", h.result.Layers[w.layer].Apps)
	}
	switch {
	case h.opaqueDeployed:
		return manifest.Warning, lack + absence + "; it waits unless a bundle provides that"
	case w.app != nil && w.app.need(b.Key.Name).Annotated:
		return manifest.Warning, lack + absence + "; it waits until that exists"
	case w.app != nil:
		return manifest.Error, lack + absence
	}
	return severity, lack + absence + end
}

// severityIn says how bad it is that the layer can never become stable, and what to add to the message.
func severityIn(layer *policy.Layer) (_ manifest.Severity, end string) {
	if layer.MaxWait > 0 {
		return manifest.Warning, fmt.Sprintf("; later layers go ahead only when its maxWait of %s has passed", layer.MaxWait)
	}
	return manifest.Error, ""
}

// describePendingChild names the bundle that would create the child, and why that bundle is never deployed.
func (h *halt) describePendingChild(child *simulatedApp, deadlock scheduler.Deadlock) string {
	bundle := child.parent
	// Parentage may be circular, so the walk is bounded.
	for range h.apps[h.snapshot.Cluster] {
		if bundle.appeared {
			break
		}
		bundle = bundle.parent
	}
	text := fmt.Sprintf(", but only the bundle %s creates %s", bundle.Name, child.Name)
	d := h.decisions[bundle]
	switch {
	case d == nil:
		return text + ", and is itself among its own descendants"
	case d.HeldBy == nil:
		return text + ", and is never deployed: " + d.Message
	}
	fix := cmp.Or(deadlock.Fix, "put the bundle in an earlier layer")
	return fmt.Sprintf("%s, and layer %s holds that bundle; %s", text, d.HeldBy.Name, fix)
}

// position finds the entry that asks for what is lacking.
func (h *halt) position(w wait, b scheduler.Blocker) manifest.Position {
	names := []string{b.Key.Name}
	if other := h.byKey[b.Key]; other != nil {
		names = other.names()
	}
	if w.app != nil {
		return w.app.need(names...).At
	}
	layer := &h.snapshot.Layers[w.layer]
	for _, compiled := range layer.Policies {
		p := h.policies[compiled.Name]
		field, entries := "apps", p.Spec.Expect.Apps
		if b.Kind == scheduler.BlockerHelmRelease {
			field, entries = "helmReleases", p.Spec.Expect.HelmReleases
		}
		if b.Kind == scheduler.BlockerMinApps && p.Spec.Expect.MinApps == layer.Expect.MinApps {
			return p.At("spec", "expect", "minApps")
		}
		if i := slices.IndexFunc(entries, func(entry string) bool { return slices.Contains(names, entry) }); i >= 0 {
			return p.At("spec", "expect", field, strconv.Itoa(i))
		}
	}
	return manifest.Position{}
}

// need returns the App's entry for one of the names, preferring its spec to its annotation.
func (a *simulatedApp) need(names ...string) manifest.Need {
	for _, need := range slices.Backward(a.Needs()) {
		if slices.Contains(names, need.Name) {
			return need
		}
	}
	return manifest.Need{At: a.At()}
}

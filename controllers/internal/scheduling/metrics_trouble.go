package scheduling

import (
	"cmp"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/pkg/scheduler"
)

const (
	// maxTroubles is how many series each kind of trouble may have.
	maxTroubles = 200
	longHold    = 2 * time.Hour
	// firstPasses is how long a new leader may keep trouble back because some cluster has had no pass. One may never get any.
	firstPasses = time.Minute
)

// Prometheus' own target labels often include namespace, cluster and app, and would push ours of those names aside.
var (
	troubleDesc = prometheus.NewDesc("strata_cluster_trouble", "1 for each layer of a cluster that is in this trouble, with the App at its root.",
		[]string{"trouble", "target_namespace", "target_cluster", "layer", "root_namespace", "root_app", "root_reason"}, nil)
	omittedDesc = prometheus.NewDesc("strata_cluster_troubles_omitted",
		"Series that the cap leaves out of strata_cluster_trouble. Absent until a new leader has looked at every cluster.", []string{"trouble"}, nil)
)

type troubleKind string

const (
	troubleDegraded     troubleKind = "Degraded"
	troubleUnobserved   troubleKind = "Unobserved"
	troubleFailing      troubleKind = "Failing"
	troubleStalled      troubleKind = "Stalled"
	troubleHeldForHours troubleKind = "HeldForHours"
)

var troubleKinds = []troubleKind{troubleDegraded, troubleUnobserved, troubleFailing, troubleStalled, troubleHeldForHours}

// trouble is one series of strata_cluster_trouble.
type trouble struct {
	kind    troubleKind
	cluster types.NamespacedName
	layer   string
	troubleRoot
	// since comes from the stored clocks, so that every leader has the same. It lies ahead while a hold is still short.
	since time.Time
}

// troubleRoot has no App if the cause is something else, and no namespace for an App that does not exist.
type troubleRoot struct {
	app    types.NamespacedName
	reason string
}

func (t trouble) labels() []string {
	return []string{string(t.kind), t.cluster.Namespace, t.cluster.Name, t.layer, t.app.Namespace, t.app.Name, t.reason}
}

// troublesOf returns at most one trouble of each kind for each layer, and one in all for being unobserved.
func troublesOf(p *pass) (troubles []trouble) {
	add := func(kind troubleKind, l *scheduler.Layer, root troubleRoot, since time.Time) {
		if !slices.ContainsFunc(troubles, func(t trouble) bool { return t.kind == kind && (t.layer == l.Name || kind == troubleUnobserved) }) {
			troubles = append(troubles, trouble{kind, p.Cluster, l.Name, root, since})
		}
	}
	for i := range p.Apps {
		app, d, healthy := &p.Apps[i], &p.result.Apps[i], p.objects[i].Status.Healthy()
		l := &p.result.Layers[app.Layer]
		if d.Reason.IsTrouble() {
			add(troubleFailing, l, troubleRoot{app.Key, string(d.Reason)}, l.Clocks.UnstableSince.Time)
		}
		switch {
		case app.Guest, app.Deleting, d.Reason == appv1.ReasonConflict:
		case healthy.Status == metav1.ConditionUnknown:
			add(troubleUnobserved, l, troubleRoot{app.Key, healthy.Reason}, healthy.LastTransitionTime.Time)
		case l.Unhealthy > 0 && !app.NoWait && new(member.Of(app.Status)).Degraded():
			add(troubleDegraded, l, troubleRoot{app.Key, healthy.Reason}, l.Clocks.UnstableSince.Time)
		}
	}
	for i := range p.result.Layers {
		l := &p.result.Layers[i]
		if since := l.Clocks.HoldingSince; !since.IsZero() {
			root := rootOfHold(p, i)
			add(troubleHeldForHours, l, root, since.Add(longHold))
			if after := p.Settings.StallAfter.Duration; after > 0 {
				add(troubleStalled, l, root, since.Add(after))
			}
		}
	}
	return troubles
}

func rootOfHold(p *pass, layer int) troubleRoot {
	l := &p.result.Layers[layer]
	if len(l.Roots) == 0 {
		// An uninstall holds the later steps of a teardown, though its App is no member any more.
		if i := slices.IndexFunc(p.Apps, func(app scheduler.App) bool { return app.Layer == layer && app.Deleting }); i >= 0 {
			return troubleRoot{p.Apps[i].Key, string(appv1.ReasonDeleting)}
		}
		return troubleRoot{reason: string(l.State)}
	}
	root := l.Roots[0]
	if root.Kind == scheduler.BlockerUnwritten {
		// With no namespace, the alert points to the cluster's status, where the AppSet's problem is.
		return troubleRoot{types.NamespacedName{Name: root.Key.Name}, string(root.Kind)}
	}
	if i := slices.IndexFunc(p.Apps, func(app scheduler.App) bool { return app.Key == root.Key }); i >= 0 {
		d := &p.result.Apps[i]
		// A tenant's layer counts as holding what the platform's holds.
		if root.Reason = d.Reason; d.HeldBy != nil && len(d.Blockers) > 0 {
			root = d.Blockers[0]
		}
	}
	switch {
	case root.Kind == scheduler.BlockerMissing, root.Kind == scheduler.BlockerMisplaced:
		return troubleRoot{root.Key, string(root.Kind)}
	case root.Kind != scheduler.BlockerApp && !member.IsHelmRelease(root.Key.Name):
		return troubleRoot{reason: string(root.Kind)}
	// Nothing but its health has a Deployed App hold a layer.
	case root.Reason == appv1.ReasonDeployed:
		return troubleRoot{root.Key, appv1.ReasonUnhealthy}
	}
	return troubleRoot{root.Key, string(cmp.Or(root.Reason, appv1.ReasonDeploying))}
}

// capTroubles chooses among the troubles that have begun, for each kind alone. Namespaces take turns, so that one cannot crowd
// out the others. Each has its oldest first, so that new trouble there ends no alert.
func capTroubles(all []trouble, now time.Time) (listed []trouble, omitted map[troubleKind]int) {
	type share struct {
		kind      troubleKind
		namespace string
	}
	all = slices.DeleteFunc(slices.Clone(all), func(t trouble) bool { return t.since.After(now) })
	slices.SortFunc(all, func(a, b trouble) int {
		return cmp.Or(a.since.Compare(b.since), keys.Compare(a.cluster, b.cluster), cmp.Compare(a.layer, b.layer))
	})
	var turns [][]trouble
	taken := map[share]int{}
	for _, t := range all {
		s := share{t.kind, t.cluster.Namespace}
		if taken[s] == len(turns) {
			turns = append(turns, nil)
		}
		turns[taken[s]] = append(turns[taken[s]], t)
		taken[s]++
	}
	counts, omitted := map[troubleKind]int{}, map[troubleKind]int{}
	for _, t := range slices.Concat(turns...) {
		if counts[t.kind]++; counts[t.kind] > maxTroubles {
			omitted[t.kind]++
		} else {
			listed = append(listed, t)
		}
	}
	return listed, omitted
}

package view

import (
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/scheduler"
	"strata.dev/strata/pkg/snapshot"
)

// decide fills the cluster in from the scheduler's result, or says why that could not be trusted.
func (m *Model) decide(c *cluster) (limit string) {
	owner := m.controllers[c.key]
	switch {
	case m.objects.ClusterLayersHidden:
		return "you may not list ClusterLayers"
	// Trusted Apps, rivals for a release and the clusters that take turns can all lie in other namespaces.
	case m.objects.Namespace != "":
		return "you may read only the namespace " + m.objects.Namespace
	case m.objects.PoliciesHidden:
		return "you may not list AppPriority policies"
	case owner == nil:
		return "no controller has reported on this cluster yet"
	case owner.settings.OrderHelmReleases && (m.objects.HelmReleasesHidden || m.objects.SourcesHidden):
		return "you may not list HelmReleases, OCIRepositories and HelmCharts"
	case m.objects.WindowsHidden && slices.ContainsFunc(owner.fleet.Apps(c.key), func(a *appv1.App) bool { return a.Status.Admission.MayHold }):
		return "you may not list ChangeWindows"
	}
	s := m.snapshot(owner, c.key)
	if m.objects.HelmReleasesHidden && needsHelmReleases(s) {
		return "you may not list HelmReleases"
	}
	result := scheduler.Decide(s, m.now)
	if slices.ContainsFunc(result.Rollouts, func(r scheduler.Rollout) bool { return r.Pending }) {
		if m.objects.HelmReleasesHidden {
			return "you may not list HelmReleases"
		}
		s.Turns = m.turns(owner)[c.key]
		result = scheduler.Decide(s, m.now)
	}

	c.status, c.deadlocks = result.Status, result.Deadlocks
	if s.Platform != nil {
		c.platform = s.Platform.Cluster
	}
	if !meta.IsStatusConditionTrue(c.stored.Status.Conditions, priorityv1.ConditionReady) {
		c.behind = "waiting for the controller to confirm that every layer is stable"
	}
	for i := range result.Layers {
		l := &result.Layers[i]
		c.layers = append(c.layers, &layer{LayerStatus: withStoredClocks(l.LayerStatus, &c.stored.Status), cluster: c, policy: l.Policy, roots: l.Roots})
	}
	for i, object := range owner.fleet.Apps(c.key) {
		d := &result.Apps[i]
		a := &app{
			App: object, Verdict: d.Verdict, layer: c.layers[s.Apps[i].Layer],
			cause: d.Cause, blockers: d.Blockers, overridable: d.Overridable, due: d.Action.Changes(),
			waitingFor: result.AppStatus(s, i).WaitingFor, guest: s.Apps[i].Guest, pending: d.Pending, progress: d.Progress,
		}
		if d.HeldBy != nil {
			a.heldBy = m.holder(c, s, d.HeldBy)
		}
		c.add(a)
	}
	// An App that is due counts as Deploying to the scheduler, which takes its own admissions as made.
	for _, l := range c.layers {
		if l.State == priorityv1.LayerDeploying && !slices.ContainsFunc(l.apps, func(a *app) bool { return a.tone() == ToneActive }) {
			l.State = priorityv1.LayerWaiting
		}
	}
	return ""
}

// holder finds a layer of the scheduler's result, which for a tenant may be one of the platform's.
func (m *Model) holder(c *cluster, s *scheduler.Snapshot, l *scheduler.Layer) *layer {
	if l.Platform {
		if c = m.cluster(s.Platform.Cluster); c == nil {
			return nil
		}
	}
	return c.layerOf(l.Policy.Rank)
}

// withStoredClocks drops the clocks that this very decision started. They run only once the controller has stored
// them, and until then a countdown would begin again at every look.
func withStoredClocks(l priorityv1.LayerStatus, stored *priorityv1.ClusterLayersStatus) priorityv1.LayerStatus {
	var clocks priorityv1.LayerClocks
	for _, other := range stored.Layers {
		if policy.RankOf(other.Priority) == policy.RankOf(l.Priority) {
			clocks = other.Clocks
		}
	}
	if !l.Clocks.DeployedSince.Equal(&clocks.DeployedSince) {
		l.Clocks.DeployedSince, l.StableAt = metav1.MicroTime{}, nil
	}
	if !l.Clocks.UnstableSince.Equal(&clocks.UnstableSince) {
		l.Clocks.UnstableSince = metav1.MicroTime{}
	}
	return l
}

func needsHelmReleases(s *scheduler.Snapshot) bool {
	return s != nil && (len(snapshot.HelmReleaseKeys(s)) > 0 || needsHelmReleases(s.Platform))
}

func (m *Model) snapshot(owner *controller, key types.NamespacedName) *scheduler.Snapshot {
	s := owner.fleet.Snapshot(key, snapshot.World{
		Policies:      m.policies,
		Windows:       m.windows,
		Settings:      m.stored[key].Status.Settings,
		ClusterLayers: func(key types.NamespacedName) *priorityv1.ClusterLayers { return m.stored[key] },
		HelmRelease:   func(key types.NamespacedName) *helmv2.HelmRelease { return m.helmReleases[key] },
	})
	for i, a := range owner.fleet.Apps(key) {
		s.Apps[i].Stale = s.Apps[i].Stale || m.isOutdated(a)
	}
	return s
}

// turns decides every cluster of the controller once, to learn whose turn it is.
func (m *Model) turns(owner *controller) map[types.NamespacedName]map[policy.Rank]scheduler.Turn {
	if owner.turns == nil {
		var rollouts []scheduler.Rollout
		for key, c := range m.controllers {
			if c == owner {
				rollouts = append(rollouts, scheduler.Decide(m.snapshot(owner, key), m.now).Rollouts...)
			}
		}
		owner.turns = scheduler.Turns(rollouts)
	}
	return owner.turns
}

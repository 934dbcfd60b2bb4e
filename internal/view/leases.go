package view

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/kube"
	"strata.dev/strata/internal/ordered"
)

// stopped says which of the cluster's controllers is known not to run, or returns "". What it wrote last may be untrue by now.
func (m *Model) stopped(c *cluster) string {
	settings := c.status.Settings
	if len(m.objects.Vacant) == 0 || !settings.LeaderElect {
		return ""
	}
	names := []string{kube.SchedulerLease}
	for _, a := range m.AppsOf(c.key) {
		if ordered.Is(a) {
			names = append(names, kube.DeployerLease(""))
		} else {
			names = append(names, kube.DeployerLease(a.Labels[appv1.ShardLabel]))
		}
	}
	if i := slices.IndexFunc(names, func(name string) bool {
		return m.objects.Vacant[types.NamespacedName{Namespace: settings.Namespace, Name: name}]
	}); i >= 0 {
		return "not running: nobody holds the Lease " + settings.Namespace + "/" + names[i] + ". What is shown is what it last wrote"
	}
	return ""
}

// offerRestart offers to see why Strata's own Pods do not run.
func (t *trail) offerRestart(c *cluster) {
	t.offer("see why Strata has no running Pod; a webhook that is down may be refusing it",
		"kubectl describe replicasets,pods -n %s -l app.kubernetes.io/name=strata", c.status.Settings.Namespace)
}

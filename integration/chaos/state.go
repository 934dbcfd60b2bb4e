package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/pkg/backend"
)

// arrived returns nil if the target runs what the fleet should, and Strata says so too.
func (w *world) arrived(ctx context.Context, f *fleet) error {
	for _, m := range f.members {
		// A deletion is the last thing that was learnt, but may not have the last resourceVersion.
		var last localcluster.Event
		for _, e := range deployments(w.target.Recorder.Events(m.cluster).Of(m.release)) {
			if !e.Time.Before(last.Time) {
				last = e
			}
		}
		runs := last.Type == localcluster.Ready && m.wants(last)
		if f.installed && !runs || !f.installed && last.Type != localcluster.Deleted {
			return fmt.Errorf("%s has not arrived; its last event: %s", m.name(), last)
		}
	}
	var apps appv1.AppList
	if err := w.management.Client.List(ctx, &apps, client.InNamespace(namespace)); err != nil {
		return err
	}
	for i := range apps.Items {
		app := &apps.Items[i]
		if ready := app.Status.Ready(); !f.installed || ready.Status != metav1.ConditionTrue || ready.ObservedGeneration != app.Generation {
			return fmt.Errorf("%s is %s: %s", app.Name, ready.Reason, ready.Message)
		}
		if healthy := app.Status.Healthy(); healthy.Status != metav1.ConditionTrue {
			return fmt.Errorf("%s is not Healthy: %s %s", app.Name, healthy.Reason, healthy.Message)
		}
		if known, id := app.Status.Delivery.ClusterID, w.gateways[app.Spec.Namespace].clusterID(); known != id {
			return fmt.Errorf("%s takes its cluster for %q, which is %q", app.Name, known, id)
		}
	}
	var all priorityv1.ClusterLayersList
	if err := w.management.Client.List(ctx, &all, client.InNamespace(namespace)); err != nil {
		return err
	}
	for i := range all.Items {
		if c := &all.Items[i]; !f.installed || !apimeta.IsStatusConditionTrue(c.Status.Conditions, priorityv1.ConditionReady) {
			return fmt.Errorf("ClusterLayers %s: %v", c.Name, c.Status.Conditions)
		}
	}
	return nil
}

// noticed returns nil if Strata reports each of the damaged members that is dead, and holds the changes above it.
func (w *world) noticed(ctx context.Context, r *round, damaged []*member) error {
	started := w.target.Recorder.Events("").After(r.mark).Where(isStart)
	for _, victim := range damaged {
		if dead, err := w.isDead(ctx, victim); err != nil {
			return err
		} else if !dead {
			continue
		}
		var cluster priorityv1.ClusterLayers
		if err := w.management.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: victim.cluster}, &cluster); err != nil {
			return err
		}
		if apimeta.IsStatusConditionTrue(cluster.Status.Conditions, priorityv1.ConditionReady) {
			return fmt.Errorf("ClusterLayers %s is Ready while %s is dead", cluster.Name, victim.name())
		}
		for _, m := range r.members {
			_, edited := r.editedAt[m]
			held := edited && m.cluster == victim.cluster && m.layer > victim.layer && !slices.ContainsFunc(started, m.owns)
			if !held && m != victim {
				continue
			}
			var app appv1.App
			if err := w.management.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: m.name()}, &app); err != nil {
				return err
			}
			switch ready := app.Status.Ready(); {
			case held && ready.Reason != string(appv1.ReasonWaitingForLayer):
				return fmt.Errorf("%s is %s while %s is dead: %s", m.name(), ready.Reason, victim.name(), ready.Message)
			case ready.Status == metav1.ConditionTrue && app.Status.Healthy().Status != metav1.ConditionFalse:
				return fmt.Errorf("%s is dead, but is Ready and not reported as unhealthy", m.name())
			}
		}
	}
	return nil
}

// leaks returns nil if a fleet at rest holds no watch, goroutine or Secret that it has no use for.
func (w *world) leaks(ctx context.Context, f *fleet) error {
	for cluster, g := range w.gateways {
		// A cluster's Apps share the watches by which their health is followed.
		for watched, open := range g.openWatches() {
			if open > 1 || !f.installed {
				return fmt.Errorf("%d watches of %s are open on the cluster %s", open, watched, cluster)
			}
		}
	}
	for _, r := range w.replicas {
		stacks, err := r.goroutines(ctx)
		if err != nil {
			return err
		}
		// Finding nothing proves nothing unless the caches' watches and goroutines, which must be there, are found.
		if len(r.gateway.openWatches()) == 0 || !strings.Contains(strings.Join(stacks, ""), "client-go/tools/cache.") {
			return fmt.Errorf("the watches and goroutines of %s cannot be seen", r.name)
		}
		if i := slices.IndexFunc(stacks, func(stack string) bool { return isWork(stack, f.installed) }); i >= 0 {
			return fmt.Errorf("%s is still at work:\n%s", r.name, stacks[i])
		}
	}
	snapshots, records := 1, backend.HistoryLimit
	if !f.installed {
		snapshots, records = 0, 0
	}
	if err := countSecrets(ctx, w.management, snapshots, appv1.OwnerLabel, client.HasLabels{appv1.OwnerLabel, "strata.dev/revision"}); err != nil {
		return err
	}
	return countSecrets(ctx, w.target, records, "name", client.MatchingLabels{"owner": "helm"})
}

// isWork reports whether a stack is one that only work on an App has. Following its health is none while it exists.
func isWork(stack string, installed bool) bool {
	if strings.Contains(stack, "controllers/internal/monitor.") {
		return !installed
	}
	return slices.ContainsFunc([]string{
		"deployer.(*Deployer).Reconcile", "internal/work.Go", "strata/pkg/health.", "strata/pkg/backend/helm.", "strata/pkg/catalog.",
		"flux.(*Backend).Deploy", "flux.(*Backend).Uninstall", "helm.sh/helm/",
	}, func(frame string) bool { return strings.Contains(stack, frame) })
}

// countSecrets fails if more than the limit of the selected Secrets of one namespace share a label's value.
func countSecrets(ctx context.Context, cluster *localcluster.Cluster, limit int, label string, selector client.ListOption) error {
	var secrets corev1.SecretList
	if err := cluster.Client.List(ctx, &secrets, selector); err != nil {
		return err
	}
	groups := map[string][]string{}
	for i := range secrets.Items {
		secret := &secrets.Items[i]
		key := secret.Namespace + "/" + secret.Labels[label]
		if groups[key] = append(groups[key], secret.Name); len(groups[key]) > limit {
			return fmt.Errorf("%s has more than %d Secrets: %v", key, limit, groups[key])
		}
	}
	return nil
}

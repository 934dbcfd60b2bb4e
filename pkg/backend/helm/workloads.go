package helm

import (
	"context"
	"slices"

	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/internal/judge"
	"strata.dev/strata/internal/objects"
	"strata.dev/strata/internal/pods"
	"strata.dev/strata/pkg/health"
	"strata.dev/strata/pkg/target"
)

// Workloads returns what runs Pods of a release's latest record, whoever wrote it. A record can take megabytes, so
// while it is unchanged the last answer is given again.
func Workloads(ctx context.Context, client *target.Client, key types.NamespacedName, last pods.Record) (pods.Record, error) {
	h, err := listHistory(ctx, client, key)
	if err != nil || h.latest() == nil {
		return pods.Record{}, err
	}
	latest := h.latest()
	if latest.resourceVersion == last.ResourceVersion {
		return last, nil
	}
	if found, err := h.read(ctx, latest); !found || err != nil {
		return pods.Record{}, err
	}
	r := pods.Record{ResourceVersion: latest.resourceVersion, Pending: latest.status().IsPending()}
	for _, hook := range latest.release.Hooks {
		if hook.LastRun.Phase == "" || succeeded(hook) || slices.Contains(hook.Events, releasev1.HookTest) {
			continue
		}
		r.Hooks, r.HookFailed = append(r.Hooks, runningPods(hook, key.Namespace)...), r.HookFailed || failed(hook)
		if slices.Contains(hook.Events, releasev1.HookPreDelete) || slices.Contains(hook.Events, releasev1.HookPostDelete) {
			r.DeleteHooks = append(r.DeleteHooks, runningPods(hook, key.Namespace)...)
		}
	}
	manifest, err := objects.Parse(latest.release.Manifest)
	if err != nil {
		return pods.Record{}, err
	}
	for i, rules := range judge.RulesOf(manifest) {
		if o := health.ObjectOf(manifest[i], key.Namespace); o.Name != "" && pods.Runs(o.GVK.GroupKind()) {
			o.Rules = rules
			r.Workloads = append(r.Workloads, o)
		}
	}
	r.Revision, err = revisionOf(latest.release)
	return r, err
}

// runningPods returns the hook's object, if that is a Job or a Pod whose name is known.
func runningPods(hook *releasev1.Hook, namespace string) []health.Object {
	manifest, _ := objects.Parse(hook.Manifest) // One that cannot be read was never applied.
	if len(manifest) != 1 || !runsToEnd(hook) || hook.Name == "" {
		return nil
	}
	manifest[0].SetName(hook.Name)
	return []health.Object{health.ObjectOf(manifest[0], namespace)}
}

package helm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"runtime"
	"slices"
	"sync"
	"weak"

	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/types"
	crclient "sigs.k8s.io/controller-runtime/pkg/client"

	"strata.dev/strata/internal/helmrecord"
	"strata.dev/strata/internal/pods"
	"strata.dev/strata/internal/render"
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
	secret, stored, err := h.fetch(ctx, latest.version, 0)
	if err != nil {
		return pods.Record{}, crclient.IgnoreNotFound(err)
	}
	if latest.objects = recall(key, stored); latest.objects != nil {
		latest.release, err = stored.State()
	} else if err = latest.decode(ctx, secret, stored, true); err == nil {
		_, err = h.parse(ctx, latest)
	}
	if err != nil {
		return pods.Record{}, err
	}
	r := pods.Record{ResourceVersion: secret.ResourceVersion, Revision: latest.objects.revision, Pending: latest.release.Info.Status.IsPending()}
	namespace := cmp.Or(latest.release.Namespace, key.Namespace)
	for _, hook := range latest.release.Hooks {
		if hook.LastRun.Phase == "" || succeeded(hook) || slices.Contains(hook.Events, releasev1.HookTest) {
			continue
		}
		r.Hooks, r.HookFailed = append(r.Hooks, runningPods(ctx, hook, namespace)...), r.HookFailed || failed(hook)
		if slices.Contains(hook.Events, releasev1.HookPreDelete) || slices.Contains(hook.Events, releasev1.HookPostDelete) {
			r.DeleteHooks = append(r.DeleteHooks, runningPods(ctx, hook, namespace)...)
		}
	}
	for i, o := range latest.objects.objects {
		if o.Rules = latest.objects.rules[i]; o.Name != "" && pods.Runs(o.GVK.GroupKind()) {
			r.Workloads = append(r.Workloads, o)
		}
	}
	return r, nil
}

// runningPods returns the hook's object, if that is a Job or a Pod whose name is known.
func runningPods(ctx context.Context, hook *releasev1.Hook, namespace string) []health.Object {
	manifest, _ := render.Parse(ctx, hook.Manifest) // One that cannot be read was never applied.
	if len(manifest) != 1 || !runsToEnd(hook) || hook.Name == "" {
		return nil
	}
	manifest[0].SetName(hook.Name)
	return []health.Object{health.ObjectOf(manifest[0], namespace)}
}

// inUse maps a content to a weak pointer to what an operation has identified of it. Workloads is mostly asked about a
// release that an operation waits for, and so need not parse its manifest again.
var inUse sync.Map

type content struct {
	release types.NamespacedName
	digest  [sha256.Size]byte
}

func remember(r *record) {
	if r.stored.Sum() != (helmrecord.Sum{}) {
		key, pointer := content{types.NamespacedName{Namespace: r.release.Namespace, Name: r.release.Name}, r.stored.Digest()}, weak.Make(r.objects)
		inUse.Store(key, pointer)
		runtime.AddCleanup(r.objects, func(key content) { inUse.CompareAndDelete(key, pointer) }, key)
	}
}

func recall(release types.NamespacedName, stored helmrecord.Record) *identified {
	value, _ := inUse.Load(content{release, stored.Digest()})
	pointer, _ := value.(weak.Pointer[identified])
	return pointer.Value()
}

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/times"
)

// makeAlike gives every cluster the delays of the first, as one AppSet does.
func (f fleet) makeAlike() {
	for _, cluster := range f {
		for l, layer := range cluster {
			for i := range layer {
				layer[i].delay = f[0][l][i].delay
			}
		}
	}
}

// asAppSet returns an AppSet that makes the same releases as the fleet's Apps would.
func (b *bench) asAppSet() client.Object {
	set := &priorityv1.AppSet{ObjectMeta: metav1.ObjectMeta{Name: "bench"}, Spec: priorityv1.AppSetSpec{Namespaces: []string{appNamespace}}}
	for _, a := range b.fleet[:1].apps() {
		spec := b.asApp(a).(*appv1.App).Spec
		spec.ReleaseName = strings.Replace(a.name, a.cluster, "${cluster.name}", 1)
		entry := priorityv1.AppSetEntry{Name: strings.Replace(a.name, "-"+a.cluster, "", 1), Labels: map[string]string{layerLabel: a.layer}}
		var err error
		entry.Spec.Raw, err = json.Marshal(spec)
		utilruntime.Must(err)
		set.Spec.Apps = append(set.Spec.Apps, entry)
	}
	return set
}

// joining is what one more cluster costs.
type joining struct {
	*usage
	total time.Duration
	// reconciles are those of all of Strata's controllers, and othersWritten counts the other clusters' Apps and ClusterLayers that changed.
	reconciles    float64
	othersWritten int
}

func (b *bench) measureJoining(ctx context.Context) (*joining, error) {
	versions, err := b.resourceVersions(ctx)
	if err != nil {
		return nil, err
	}
	newcomer := app{cluster: "new"}
	ends := watchReadiness(ctx, b.cluster, appsPath, appv1.ClusterLabel+"="+newcomer.cluster, appsPerCluster)
	before, reconciled, err := b.sampleReconciles(ctx)
	if err != nil {
		return nil, err
	}
	if err = b.create(ctx, []client.Object{b.secretOf(newcomer)}); err == nil {
		_, err = ends.wait()
	}
	if err != nil {
		return nil, err
	}
	j := &joining{total: time.Since(before.at)}
	times.Sleep(ctx, afterglow)
	after, reconciles, err := b.sampleReconciles(ctx)
	if err != nil {
		return nil, err
	}
	j.usage, j.reconciles = after.since(before), reconciles-reconciled
	now, err := b.resourceVersions(ctx)
	for object, version := range versions {
		if now[object] != version {
			j.othersWritten++
		}
	}
	return j, err
}

var reconcileCount = regexp.MustCompile(`(?m)^controller_runtime_reconcile_total\{.*\} (\S+)$`)

func (b *bench) sampleReconciles(ctx context.Context) (_ *usage, reconciles float64, _ error) {
	metrics, err := b.strata.Metrics(ctx)
	if err != nil {
		return nil, 0, err
	}
	for _, found := range reconcileCount.FindAllStringSubmatch(metrics, -1) {
		n, err := strconv.ParseFloat(found[1], 64)
		if err != nil {
			return nil, 0, fmt.Errorf("reading %q: %w", found[0], err)
		}
		reconciles += n
	}
	u, err := b.sample(ctx)
	return u, reconciles, err
}

func (b *bench) resourceVersions(ctx context.Context) (map[string]string, error) {
	versions := map[string]string{}
	for _, kind := range []schema.GroupVersionKind{appv1.GroupVersion.WithKind("AppList"), priorityv1.GroupVersion.WithKind("ClusterLayersList")} {
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(kind)
		if err := b.cluster.Client.List(ctx, &list); err != nil {
			return nil, err
		}
		for i := range list.Items {
			versions[kind.Kind+"/"+list.Items[i].Name] = list.Items[i].ResourceVersion
		}
	}
	return versions, nil
}

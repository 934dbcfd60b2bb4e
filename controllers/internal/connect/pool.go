package connect

import (
	"context"
	"fmt"

	"golang.org/x/sync/singleflight"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/inputs"
	"strata.dev/strata/pkg/target"
)

// Pool is the real Clusters.
type Pool struct {
	Targets *target.Pool
	Inputs  inputs.Source
	Live    client.Reader

	reads singleflight.Group
}

// Client implements Clusters.
func (p *Pool) Client(ctx context.Context, release backend.Release, at delivery.Destination) (client *target.Client, err error) {
	switch {
	case !at.Local():
		client, err = p.remote(ctx, release.App, at)
	case release.ServiceAccount != "":
		client, err = p.Targets.Impersonate(types.NamespacedName{Namespace: release.App.Namespace, Name: release.ServiceAccount})
	default:
		client = p.Targets.Local()
	}
	if err != nil {
		return nil, err
	}
	return client, client.Reachable(ctx)
}

func (p *Pool) remote(ctx context.Context, app *appv1.App, at delivery.Destination) (*target.Client, error) {
	key := at.Secret()
	version, found := p.Inputs.Version(key)
	if !found {
		return nil, noKubeConfig(app, at)
	}
	if client, ok := p.Targets.Cached(key.Object(), version.ResourceVersion); ok {
		return client, nil
	}
	// All Apps of a cluster come here at once. The read is shared, so it must not end with one of them.
	results := p.reads.DoChan(key.String()+"@"+version.ResourceVersion, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), delivery.ClusterBackoff)
		defer cancel()
		var secret corev1.Secret
		if err := p.Live.Get(ctx, key.Object(), &secret); err != nil {
			return nil, fmt.Errorf("reading %s: %w", key, err)
		}
		return p.Targets.Remote(&secret)
	})
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case result := <-results:
		if apierrors.IsNotFound(result.Err) {
			return nil, noKubeConfig(app, at)
		}
		client, _ := result.Val.(*target.Client)
		return client, result.Err
	}
}

func noKubeConfig(app *appv1.App, at delivery.Destination) *obstacle {
	o := obstaclef(appv1.ReasonWaitingForCluster, "waiting for the kubeconfig of cluster %s: %s does not exist", at.Cluster.Name, at.Secret())
	if o.Missing = appv1.ContentKubeConfig; !app.Spec.KubeConfig.Secret.IsSet() {
		o.Message += "; create it, name another in spec.kubeConfig.secret, or set spec.kubeConfig.inCluster: true"
	}
	return o.about(at.Secret())
}

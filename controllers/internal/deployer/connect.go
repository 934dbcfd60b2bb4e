package deployer

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/inputs"
	"strata.dev/strata/pkg/placement"
	"strata.dev/strata/pkg/target"
)

const defaultServiceAccount = "default"

// obstacle is an error that keeps an App from its release, as opposed to an operation that failed.
type obstacle struct {
	appv1.Problem
	// holder is the App that has the release, in a Conflict.
	holder backend.Owner
}

func (o *obstacle) Error() string { return o.Message }

func obstaclef(reason appv1.Reason, format string, args ...any) *obstacle {
	return &obstacle{Problem: appv1.Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}}
}

// obstacleIn returns the obstacle that an error stands for, or nil.
func obstacleIn(err error, at site) *obstacle {
	if o, ok := errors.AsType[*obstacle](err); ok {
		return o
	}
	if refused, ok := errors.AsType[*target.KubeConfigError](err); ok {
		return obstaclef(appv1.ReasonInvalid, "%v", refused)
	}
	switch {
	case errors.Is(err, backend.ErrUnavailable):
		return obstaclef(appv1.ReasonWaitingForDependency, "%v", err)
	case target.IsUnreachable(err):
		return obstaclef(appv1.ReasonWaitingForCluster, "cluster %s: %v", at.Cluster.Name, err)
	}
	return nil
}

// backendOf returns the site's backend.
func (d *Deployer) backendOf(at site) (backend.Backend, error) {
	if b, ok := d.Backends[at.backend]; ok {
		return b, nil
	}
	return nil, fmt.Errorf("%s: %w", at.backend, backend.ErrUnavailable)
}

// releaseOf describes the App's release, without a way to it.
func (d *Deployer) releaseOf(app *appv1.App, at site) backend.Release {
	release := backend.Release{App: app, Key: at.Release, Backend: at.backend, Waiting: func(string) {}}
	switch {
	case !at.Local():
		release.KubeConfig = at.KubeConfig()
	case d.Trust.Trusts(app.Namespace):
		release.ServiceAccount = app.Spec.ServiceAccountName
	default:
		release.ServiceAccount = cmp.Or(app.Spec.ServiceAccountName, defaultServiceAccount)
	}
	return release
}

// connect returns the App's release with a client that has been seen to work. It can take long, so it is not
// called under a lease of the limiter.
func (d *Deployer) connect(ctx context.Context, app *appv1.App, at site) (backend.Release, error) {
	release := d.releaseOf(app, at)
	// An empty namespace would have Helm's storage searched in all of them.
	if refusal := at.Refusal(); refusal != "" {
		return release, obstaclef(appv1.ReasonInvalid, "%s", refusal)
	}
	var client *target.Client
	var err error
	switch {
	case !at.Local():
		client, err = d.connectRemote(ctx, app, at)
	case release.ServiceAccount != "":
		client, err = d.targets.Impersonate(types.NamespacedName{Namespace: app.Namespace, Name: release.ServiceAccount})
	default:
		client = d.targets.Local()
	}
	if err == nil {
		err = client.Reachable(ctx)
	}
	if err != nil {
		return release, err
	}
	release.Target = client
	if !at.Local() {
		release.KubeConfigKey = client.KubeConfigKey()
	}
	return release, nil
}

func (d *Deployer) connectRemote(ctx context.Context, app *appv1.App, at site) (*target.Client, error) {
	key := kubeConfigOf(at.Placement)
	// The site may come from the status, which a tenant may be able to write, and trust can be withdrawn.
	if key.Namespace != app.Namespace && !d.Trust.Trusts(app.Namespace) {
		return nil, obstaclef(appv1.ReasonInvalid, "%s is refused: an App outside the trusted namespaces may refer only to its own namespace", key)
	}
	version, found := d.Inputs.Version(key)
	if !found {
		return nil, noKubeConfig(app, at)
	}
	if client, ok := d.targets.Cached(key.Object(), version.ResourceVersion); ok {
		return client, nil
	}
	// All Apps of a cluster come here at once. The read is shared, so it must not end with one of them.
	results := d.kubeConfigs.DoChan(key.String()+"@"+version.ResourceVersion, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), clusterBackoff)
		defer cancel()
		var secret corev1.Secret
		if err := d.live.Get(ctx, key.Object(), &secret); err != nil {
			return nil, fmt.Errorf("reading %s: %w", key, err)
		}
		return d.targets.Remote(&secret)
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

func kubeConfigOf(where placement.Placement) inputs.Key {
	return inputs.Key{Kind: inputs.KindSecret, Namespace: where.Cluster.Namespace, Name: where.KubeConfigSecret}
}

func noKubeConfig(app *appv1.App, at site) *obstacle {
	o := obstaclef(appv1.ReasonWaitingForCluster, "waiting for the kubeconfig of cluster %s: %s does not exist", at.Cluster.Name, kubeConfigOf(at.Placement))
	if !app.Spec.KubeConfig.Secret.IsSet() {
		o.Message += "; create it, name another in spec.kubeConfig.secret, or set spec.kubeConfig.inCluster: true"
	}
	return o
}

// Package connect reaches an App's release: its backend, a client for its cluster, and whose it is.
package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/internal/memory"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/internal/render"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/inputs"
	"strata.dev/strata/pkg/target"
)

const defaultServiceAccount = "default"

// Clusters gives clients for target clusters.
type Clusters interface {
	// Client returns one that has been seen to work, with the rights that the release's App may use.
	Client(ctx context.Context, release backend.Release, at delivery.Destination) (*target.Client, error)
}

// Connector reaches releases.
type Connector struct {
	delivery.Settings
	// Namespaces are those that are watched, or nil for all.
	Namespaces []string
	Backends   map[appv1.Backend]backend.Backend
	Clusters   Clusters
	// Live reads from the API server, not a cache.
	Live client.Reader
	// Reads is the memory for work that reads a release or values, and then ends.
	Reads    *memory.Budget
	Renderer *render.Pool
}

// obstacle is an error that keeps an App from its release, as opposed to an operation that failed.
type obstacle struct{ appv1.Problem }

func (o *obstacle) Error() string { return o.Message }

func obstaclef(reason appv1.Reason, format string, args ...any) *obstacle {
	return &obstacle{appv1.Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}}
}

func (o *obstacle) about(key inputs.Key) *obstacle {
	o.Object = key.Reference()
	return o
}

// ObstacleIn returns the obstacle that an error stands for, or nil.
func ObstacleIn(err error, at delivery.Destination) *appv1.Problem {
	if o, ok := errors.AsType[*obstacle](err); ok {
		return &o.Problem
	}
	if refused, ok := errors.AsType[*target.KubeConfigError](err); ok {
		return &obstaclef(appv1.ReasonInvalid, "%v", refused).about(at.Secret()).Problem
	}
	switch {
	case errors.Is(err, backend.ErrUnavailable):
		return &obstaclef(appv1.ReasonWaitingForDependency, "%v", err).Problem
	case target.IsUnreachable(err):
		return &obstaclef(appv1.ReasonWaitingForCluster, "cluster %s: %v", at.Cluster.Name, err).Problem
	}
	return nil
}

// Backend returns the destination's backend.
func (c *Connector) Backend(at delivery.Destination) (backend.Backend, error) {
	if b, ok := c.Backends[at.Backend]; ok {
		return b, nil
	}
	return nil, fmt.Errorf("%s: %w", at.Backend, backend.ErrUnavailable)
}

// Release describes the App's release, without a client.
func (c *Connector) Release(app *appv1.App, at delivery.Destination) backend.Release {
	release := backend.Release{App: app, Key: at.Release, Backend: at.Backend, Renderer: c.Renderer, Waiting: func(string) {}}
	switch {
	case !at.Local():
		release.KubeConfig = at.KubeConfig()
	case c.Trust.Trusts(app.Namespace):
		release.ServiceAccount = app.Spec.ServiceAccountName
	default:
		release.ServiceAccount = cmp.Or(app.Spec.ServiceAccountName, defaultServiceAccount)
	}
	return release
}

// Connect returns the App's release, with a client unless there is an error. It can take long, so the caller should
// hold no share of memory.
func (c *Connector) Connect(ctx context.Context, app *appv1.App, at delivery.Destination) (backend.Release, error) {
	release := c.Release(app, at)
	// An empty namespace would have Helm's storage searched in all of them.
	if refusal := at.Refusal(); refusal != "" {
		return release, obstaclef(appv1.ReasonInvalid, "%s", refusal)
	}
	// The destination may come from the status, which a tenant may be able to write, and trust can be withdrawn.
	if key := at.Secret(); !at.Local() && key.Namespace != app.Namespace && !c.Trust.Trusts(app.Namespace) {
		return release, obstaclef(appv1.ReasonInvalid, "%s is refused: an App outside the trusted namespaces may refer only to its own namespace", key).about(key)
	}
	if ordered.Is(app) && ordered.Unusable(app) != "" {
		return release, &target.KubeConfigError{Secret: at.KubeConfig(), Cause: ordered.Unusable(app)}
	}
	client, err := c.Clusters.Client(ctx, release, at)
	if err != nil {
		return release, err
	}
	if release.Target = client; !at.Local() {
		release.KubeConfigKey = client.KubeConfigKey()
	}
	return release, nil
}

// Reach is Connect, but an ordered HelmRelease whose kubeconfig Flux can use and Strata cannot gets no client, and no error.
func (c *Connector) Reach(ctx context.Context, app *appv1.App, at delivery.Destination) (backend.Release, error) {
	release, err := c.Connect(ctx, app, at)
	if refused, ok := errors.AsType[*target.KubeConfigError](err); ok && ordered.Is(app) {
		release.Unreachable, err = refused.Cause, nil
	}
	return release, err
}

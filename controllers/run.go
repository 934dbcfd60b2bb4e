// Package controllers runs Strata's scheduler and deployer.
package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"strata.dev/strata/controllers/internal/helmreleases"
	"strata.dev/strata/controllers/internal/sources"
	"strata.dev/strata/internal/kube"
	"strata.dev/strata/pkg/fluxwatch"
)

// shutdownTimeout is how long operations get to finish writing. It is within a Pod's default grace period.
const shutdownTimeout = 25 * time.Second

// Run runs the controller until ctx is cancelled, and returns once it has stopped writing.
//
// Once a lease may have passed to another process, nothing more is sent to any cluster. Run then returns an error
// at once, and the process must exit.
func Run(ctx context.Context, restConfig *rest.Config, options Options) error {
	if err := options.Validate(); err != nil {
		return err
	}
	if options.Logger.IsZero() {
		options.Logger = log.Log
	}
	ctx, cancel := context.WithCancel(logr.NewContext(ctx, options.Logger))
	defer cancel()

	restConfig = rest.CopyConfig(restConfig)
	// The API server's priority and fairness does this better, and a layer's Apps must start together.
	restConfig.QPS, restConfig.RateLimiter = -1, nil
	if err := awaitCRDs(ctx, restConfig); err != nil || ctx.Err() != nil {
		return err
	}
	leases := newElection(ctx, restConfig, options)
	defer leases.end()
	if options.LeaderElect {
		// Every client is made from this configuration, and those of target clusters dial as it does.
		restConfig = leases.fence.Guard(restConfig)
	}
	p, err := newProcess(ctx, restConfig, options)
	if err != nil {
		return err
	}
	defer p.events.shutdown()

	if err := p.addComponents(ctx, leases); err != nil {
		return err
	}
	stopped := make(chan error, 1)
	go func() { stopped <- p.manager.Start(ctx) }()
	select {
	case err := <-stopped:
		// After an error, such as the shutdown's timeout, a write may still be on its way.
		if err == nil {
			leases.resign(context.WithoutCancel(ctx))
		}
		return err
	case <-leases.fence.Done():
		return leases.fence.Err()
	}
}

// process is what the components of one process share.
type process struct {
	options Options
	manager manager.Manager
	inputs  *sources.Cache
	events  broadcasters
	// helmReleases is empty while Flux is not installed.
	helmReleases *fluxwatch.Cache[*helmv2.HelmRelease]
	// ordered is nil unless HelmReleases are ordered. The manager then shows them as Apps.
	ordered *helmreleases.Store
	// served selects the deployer's Apps.
	served labels.Selector
}

func newProcess(ctx context.Context, restConfig *rest.Config, options Options) (*process, error) {
	cached, served, err := options.selectors()
	if err != nil {
		return nil, err
	}
	mgr, err := manager.New(restConfig, manager.Options{
		Scheme:                  kube.Scheme(),
		Logger:                  options.Logger,
		Cache:                   sources.CacheOptions(options.namespaces(), cached),
		Metrics:                 metricsserver.Options{BindAddress: cmp.Or(options.MetricsBindAddress, addressOff)},
		HealthProbeBindAddress:  options.HealthProbeBindAddress,
		PprofBindAddress:        options.PprofBindAddress,
		GracefulShutdownTimeout: new(shutdownTimeout),
		Controller:              config.Controller{SkipNameValidation: new(true)},
	})
	if err != nil {
		return nil, fmt.Errorf("setting up the controller: %w", err)
	}
	if err := addProbes(mgr); err != nil {
		return nil, fmt.Errorf("setting up the probes: %w", err)
	}
	helmReleases, err := fluxwatch.HelmReleases(restConfig, options.namespaces())
	if err == nil {
		err = mgr.Add(helmReleases)
	}
	if err != nil {
		return nil, fmt.Errorf("watching HelmReleases: %w", err)
	}
	var store *helmreleases.Store
	if options.OrderHelmReleases {
		if store, err = helmreleases.NewStore(mgr, helmReleases, options.trust(), options.namespaces()); err != nil {
			return nil, err
		}
		mgr = store.Wrap(mgr)
	}
	inputs, err := sources.NewCache(ctx, mgr.GetCache(), options.trust())
	if err != nil {
		return nil, err
	}
	events, err := startEvents(ctx, mgr)
	if err != nil {
		return nil, err
	}
	return &process{options: options, manager: mgr, inputs: inputs, events: events, helmReleases: helmReleases, ordered: store, served: served}, nil
}

// addProbes makes the process ready once its caches are filled, leader or not: a rolling update waits for the
// new replica to be ready before it stops the leader.
func addProbes(mgr manager.Manager) error {
	var synced atomic.Bool
	return errors.Join(
		mgr.Add(manager.RunnableFunc(func(context.Context) error {
			synced.Store(true)
			return nil
		})),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("caches", func(*http.Request) error {
			if !synced.Load() {
				return errors.New("the caches are still filling")
			}
			return nil
		}),
	)
}

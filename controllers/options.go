package controllers

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/validation"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/kube"
	"strata.dev/strata/internal/render"
	"strata.dev/strata/pkg/placement"
)

// Component is a part of the controller that can run in a process of its own.
type Component string

// The components.
const (
	// Scheduler decides what may be deployed. One runs for the whole fleet.
	Scheduler Component = "scheduler"
	// Deployer resolves Apps and delivers what was admitted. One runs per shard.
	Deployer Component = "deployer"
)

// addressOff is the bind address that turns a server off.
const addressOff = "0"

// Options are the controller's flags. Start from DefaultOptions.
type Options struct {
	// Namespace is Strata's own. It holds the leases and the ClusterLayers of the trusted in-cluster Apps.
	Namespace string
	// Backend delivers the Apps that name none and are not installed yet.
	Backend appv1.Backend
	// Settle is how long a cluster must see no change before one is admitted.
	Settle time.Duration
	// TrustedNamespaces are globs. Empty means Namespace.
	TrustedNamespaces []string
	// CatalogInterval is how often version ranges are resolved again.
	CatalogInterval time.Duration
	// DriftInterval is how often the objects of an App that asks for it are compared with its manifest. 0 is the default.
	DriftInterval time.Duration
	// StallAfter is how long a layer may hold something before the cluster counts as stalled.
	StallAfter time.Duration
	// RenderTimeout and RenderMemory, in bytes, end the rendering of a chart. 0 is the default.
	RenderTimeout time.Duration
	RenderMemory  int64
	// AdoptOnly reports how releases differ from their Apps, and changes none.
	AdoptOnly bool
	// OrderHelmReleases makes the Flux HelmReleases of labelled namespaces members of layers.
	OrderHelmReleases bool
	// AppSelector is a label selector. Apps that it does not match are ignored altogether.
	AppSelector string
	// WatchNamespaces, if any are given, are the only namespaces that are read, besides Namespace.
	WatchNamespaces []string
	// Components are the parts to run.
	Components []Component
	// Shard makes the deployer serve the Apps labelled with it, in place of the unlabelled ones.
	Shard string
	// LeaderElect makes each component wait for a lease of its own.
	LeaderElect bool
	// LeaseDuration is how long a standby waits for a leader that has died.
	LeaseDuration time.Duration
	// MetricsBindAddress, HealthProbeBindAddress and PprofBindAddress are host:port, or "0" for no server.
	MetricsBindAddress     string
	HealthProbeBindAddress string
	PprofBindAddress       string
	// Logger defaults to controller-runtime's.
	Logger logr.Logger
}

// DefaultOptions returns the defaults of the controller's flags.
func DefaultOptions() Options {
	return Options{
		Namespace:              "strata-system",
		Backend:                appv1.BackendHelm,
		Settle:                 2 * time.Second,
		CatalogInterval:        5 * time.Minute,
		DriftInterval:          10 * time.Minute,
		StallAfter:             15 * time.Minute,
		RenderTimeout:          render.DefaultLimits.Timeout,
		RenderMemory:           render.DefaultLimits.Memory,
		Components:             []Component{Scheduler, Deployer},
		LeaseDuration:          15 * time.Second,
		MetricsBindAddress:     ":8080",
		HealthProbeBindAddress: ":8081",
		PprofBindAddress:       addressOff,
	}
}

// Validate names each option that is wrong, by its flag.
func (o Options) Validate() error {
	var errs []error
	check := func(ok bool, flag string, value any, want string) {
		if !ok {
			errs = append(errs, fmt.Errorf("--%s is %q: it must be %s", flag, fmt.Sprint(value), want))
		}
	}
	check(isLabel(o.Namespace), "namespace", o.Namespace, "the name of a namespace")
	check(o.Backend == appv1.BackendHelm || o.Backend == appv1.BackendFlux, "backend", o.Backend, "helm or flux")
	check(o.Settle >= 0, "settle", o.Settle, "0 or more")
	check(o.CatalogInterval > 0, "catalog-interval", o.CatalogInterval, "more than 0")
	check(o.DriftInterval >= 0, "drift-interval", o.DriftInterval, "more than 0")
	check(o.StallAfter > 0, "stall-after", o.StallAfter, "more than 0")
	check(o.RenderTimeout >= 0, "render-timeout", o.RenderTimeout, "more than 0")
	check(o.RenderMemory == 0 || o.RenderMemory >= 64<<20, "render-memory", resource.NewQuantity(o.RenderMemory, resource.BinarySI), "64Mi or more")
	// A Lease counts in whole seconds, rounded down, and must still outlast the leader's deadline for renewing it.
	check(!o.LeaderElect || o.LeaseDuration >= 3*time.Second, "leader-elect-lease-duration", o.LeaseDuration, "3s or more")
	for _, pattern := range o.TrustedNamespaces {
		check(isLabel(strings.ReplaceAll(pattern, "*", "x")), "trusted-namespaces", pattern, "a namespace's name, in which * may stand for any text")
	}
	for _, namespace := range o.WatchNamespaces {
		check(isLabel(namespace), "watch-namespaces", namespace, "the name of a namespace")
	}
	check(len(o.Components) > 0, "components", "", "scheduler, deployer or both")
	for _, component := range o.Components {
		check(component == Scheduler || component == Deployer, "components", component, "scheduler, deployer or both")
	}
	if o.Shard != "" {
		check(isLabel(o.Shard), "shard", o.Shard, "at most 63 lower-case letters, digits and hyphens")
		check(o.runs(Deployer), "shard", o.Shard, "left out where --components has no deployer")
	}
	if _, err := labels.Parse(o.AppSelector); err != nil {
		errs = append(errs, fmt.Errorf("--app-selector is %q: %w", o.AppSelector, err))
	}
	return errors.Join(errs...)
}

func isLabel(name string) bool { return len(validation.IsDNS1123Label(name)) == 0 }

func (o Options) runs(component Component) bool { return slices.Contains(o.Components, component) }

func (o Options) trust() placement.Trust {
	return placement.Trust{Namespace: o.Namespace, Trusted: o.TrustedNamespaces}
}

// namespaces returns the namespaces that are watched, or nil for all.
func (o Options) namespaces() []string {
	if len(o.WatchNamespaces) == 0 {
		return nil
	}
	namespaces := append(slices.Clone(o.WatchNamespaces), o.Namespace)
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

// selectors returns the Apps that the process caches, and those among them that its deployer serves.
func (o Options) selectors() (cached, served labels.Selector, err error) {
	cached, err = labels.Parse(o.AppSelector)
	if err != nil {
		return nil, nil, fmt.Errorf("parsing --app-selector: %w", err)
	}
	shard, err := labels.NewRequirement(appv1.ShardLabel, selection.DoesNotExist, nil)
	if o.Shard != "" {
		shard, err = labels.NewRequirement(appv1.ShardLabel, selection.Equals, []string{o.Shard})
	}
	if err != nil {
		return nil, nil, fmt.Errorf("parsing --shard: %w", err)
	}
	served = cached.Add(*shard)
	// A layer may span shards, so a scheduler needs them all.
	if !o.runs(Scheduler) {
		cached = served
	}
	return cached, served, nil
}

// leaseName returns the name of the Lease that the component's replicas compete for.
func (o Options) leaseName(component Component) string {
	if component == Deployer {
		return kube.DeployerLease(o.Shard)
	}
	return kube.SchedulerLease
}

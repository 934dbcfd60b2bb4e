package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/integration/internal/charts"
	"strata.dev/strata/integration/internal/fluxcd"
	"strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/internal/times"
)

const (
	// creators is how many objects are being created at any moment.
	creators = 32
	// afterglow lets the last status writes in, so that they count as the rollout's.
	afterglow = 5 * time.Second
	// warmUp lets controllers that have no probe start before the clock does.
	warmUp = 5 * time.Second
)

// bench is one run, on a cluster of its own.
type bench struct {
	plan
	options
	fleet   fleet
	chart   localcluster.Chart
	cluster *localcluster.Cluster
	// controllers are the processes under test.
	controllers []program
	strata      *harness.Controller
	// install is set for the loop over Helm's SDK.
	install func(context.Context) error
	stops   []func()
}

func run(ctx context.Context, p plan, o options) (*result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, o.timeout, fmt.Errorf("not done after %s", o.timeout))
	defer cancel()
	chart, err := p.load.chart(o.chartPath)
	if err != nil {
		return nil, err
	}
	server := localcluster.Options{AdmissionPolicies: p.kind.isOrdered()}
	if p.kind == baseline {
		// What a status update costs the API server depends on the schema.
		server = localcluster.Options{Bare: true, CRDPaths: []string{filepath.Join(o.baselineDir, "crd")}}
	}
	if p.load == given {
		// Nothing runs a chart's webhooks, and on the one API server each write would call those of all clusters.
		server.APIServerFlags = map[string]string{
			"disable-admission-plugins": "ServiceAccount,StorageObjectInUseProtection,MutatingAdmissionWebhook,ValidatingAdmissionWebhook",
		}
	}
	cluster, err := localcluster.Start(server)
	if err != nil {
		return nil, err
	}
	b := &bench{plan: p, options: o, fleet: p.load.fleet(p.apps, o.seed), chart: chart, cluster: cluster}
	if p.kind == appSet {
		b.fleet.makeAlike()
	}
	var r *result
	if err = b.setUp(ctx); err == nil {
		r, err = b.measure(ctx)
	}
	for _, stop := range slices.Backward(b.stops) {
		stop()
	}
	return r, errors.Join(err, cluster.Stop())
}

func (b *bench) setUp(ctx context.Context) error {
	repository := localcluster.NewRepository(b.chart)
	b.stops = append(b.stops, repository.Close)
	for _, namespace := range []string{harness.StrataNamespace, appNamespace, releaseNamespace, unrelatedNamespace} {
		if err := b.cluster.CreateNamespace(ctx, namespace); err != nil {
			return err
		}
	}
	if b.kind.hasHelmReleases() || b.kind == throughFlux {
		if err := fluxcd.InstallCRDs(b.cluster); err != nil {
			return err
		}
	}
	if err := b.create(ctx, b.surroundings(repository.URL)); err != nil {
		return err
	}
	var err error
	switch b.kind {
	case strata, baseline, crowded, appSet:
		err = b.startStrata(ctx, appv1.BackendHelm)
	case throughFlux:
		var stop func()
		if stop, err = fluxcd.Start(b.cluster); err == nil {
			b.stops = append(b.stops, stop)
			err = b.startStrata(ctx, appv1.BackendFlux)
		}
	case plainFlux, defaultFlux:
		err = b.startFlux()
	case orderedFlux, defaultOrdered:
		if _, err = fluxcd.InstallGates(ctx, b.cluster, harness.StrataNamespace, appNamespace); err == nil {
			err = cmp.Or(b.startStrata(ctx, appv1.BackendHelm, "--order-helmreleases"), b.startFlux())
		}
	case bareHelm:
		b.install, err = b.startHelmLoop()
	}
	if err == nil && !times.Sleep(ctx, warmUp) {
		err = context.Cause(ctx)
	}
	return err
}

func (b *bench) startStrata(ctx context.Context, backend appv1.Backend, flags ...string) error {
	controller, err := harness.NewController(b.cluster, append(flags, "--backend="+string(backend), "--settle="+settle.String())...)
	if err == nil && b.kind == baseline {
		controller.Binary, err = filepath.Abs(filepath.Join(b.baselineDir, "strata"))
	}
	if err != nil {
		return err
	}
	if err := controller.Start(ctx); err != nil {
		return err
	}
	b.strata, b.stops = controller, append(b.stops, controller.Kill)
	b.controllers = append(b.controllers, program{"strata", controller.Process.PID(), followWorkers(ctx, controller.Process.PID())})
	return nil
}

// startFlux tunes helm-controller for the fleet's size, unless the run is about its defaults.
func (b *bench) startFlux() error {
	tuning := []string{"--concurrent=100", "--requeue-dependency=5s"}
	switch {
	case b.kind == defaultFlux, b.kind == defaultOrdered:
		tuning = nil
	case b.kind == orderedFlux:
		tuning = []string{"--concurrent=32"} // Nothing waits for a poll.
	case b.apps <= appsPerCluster:
		tuning = []string{"--concurrent=32", "--requeue-dependency=1s"}
	}
	helm, source, err := fluxcd.StartReal(b.cluster, b.fluxDir, tuning...)
	if err == nil {
		b.stops = append(b.stops, helm.Kill, source.Kill)
		b.controllers = append(b.controllers, program{name: "helm-controller", pid: helm.PID()}, program{name: "source-controller", pid: source.PID()})
	}
	return err
}

// create gives each object up once it exists, since the server's answer is read into it.
func (b *bench) create(ctx context.Context, objects []client.Object) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(creators)
	for i, object := range objects {
		objects[i] = nil
		group.Go(func() error { return b.cluster.Client.Create(ctx, object.DeepCopyObject().(client.Object)) })
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("creating objects: %w", err)
	}
	return nil
}

func (b *bench) measure(ctx context.Context) (*result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r := &result{floor: b.fleet.workloadTime() + settle, clusters: len(b.fleet), realFlux: b.fluxDir != ""}
	path, build := appsPath, b.asApp
	if b.kind.hasHelmReleases() {
		path, build = helmReleasesPath, b.asHelmRelease
	}
	if b.kind == plainFlux || b.kind == defaultFlux {
		r.floor = b.fleet.workloadTime()
	}
	lastLayer := b.fleet[0][len(b.fleet[0])-1]
	ends := watchReadiness(ctx, b.cluster, path, layerLabel+"="+lastLayer[0].layer, len(lastLayer)*len(b.fleet))
	var objects []client.Object
	for _, a := range b.fleet.apps() {
		objects = append(objects, build(a))
	}
	if b.kind == appSet {
		path, objects = appSetsPath, []client.Object{b.asAppSet()}
	}
	var helmReleases *watcher
	if b.kind == throughFlux || b.kind.isOrdered() {
		helmReleases = watchReadiness(ctx, b.cluster, helmReleasesPath, "", b.apps)
	}

	before, err := b.sample(ctx)
	if err != nil {
		return nil, err
	}
	stopProfiling := b.profile(ctx)
	b.steerWorkloads(ctx)
	start := time.Now()
	if b.install != nil {
		err = b.install(ctx)
	} else if err = b.create(ctx, objects); err == nil {
		r.creation = time.Since(start)
		_, err = ends.wait()
	}
	if err != nil {
		return nil, err
	}
	r.total = time.Since(start)
	times.Sleep(ctx, afterglow)
	if err := stopProfiling(); err != nil {
		return nil, err
	}
	after, err := b.sample(ctx)
	if err != nil {
		return nil, err
	}
	r.rollout = after.since(before)
	// What the benchmark itself and its simulator write is nobody's cost.
	maps.DeleteFunc(r.rollout.requests, func(r request, _ int) bool {
		return r == request{"POST", path[strings.LastIndex(path, "/")+1:], true} || r.verb == "PATCH" && slices.Contains(simulated, r.resource)
	})

	if r.handOffs, err = b.fleet.handOffs(b.workloads()); err != nil {
		return nil, err
	}
	if helmReleases != nil {
		seen, err := helmReleases.wait()
		if err != nil {
			return nil, err
		}
		if r.releaseHandOffs, err = b.fleet.handOffs(seen); err != nil {
			return nil, err
		}
	}
	if (b.kind == strata || b.kind == baseline || b.kind == orderedFlux || b.kind == appSet) && b.load == small && b.idle > 0 {
		r.idle, err = b.measureIdle(ctx, after)
	}
	if b.kind == appSet && err == nil {
		r.joining, err = b.measureJoining(ctx)
	}
	return r, err
}

var simulated = []string{"deployments/status", "daemonsets/status", "statefulsets/status", "jobs/status"}

// steerWorkloads tells the simulator about the charts that do not do so themselves.
func (b *bench) steerWorkloads(ctx context.Context) {
	simulator := b.cluster.Simulator
	if b.load == given {
		simulator.SetDelay(func(string, string) time.Duration { return givenDelay })
	}
	if b.load == heavy {
		simulator.Hold(releaseNamespace, "")
		go func() {
			for times.Sleep(ctx, 200*time.Millisecond) {
				if len(b.workloads().written) == charts.HeavyWorkloads*b.apps {
					simulator.Recover(releaseNamespace, "")
					return
				}
			}
		}()
	}
}

func (b *bench) measureIdle(ctx context.Context, before *usage) (*usage, error) {
	times.Sleep(ctx, b.idle)
	after, err := b.sample(ctx)
	if err != nil {
		return nil, err
	}
	return after.since(before), nil
}

func (b *bench) workloads() timeline {
	t := newTimeline()
	for _, event := range slices.Backward(b.cluster.Recorder.Events(releaseNamespace).Workloads()) {
		if event.Type == localcluster.Created {
			t.written[event.Name] = moment{event.Time, event.ResourceVersion}
		}
		if event.Type == localcluster.Ready {
			t.ready[event.Name] = moment{event.Time, event.ResourceVersion}
		}
	}
	return t
}

package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/integration/internal/fluxcd"
	"strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/internal/times"
)

// world is all that a run starts. The fleet's clusters are namespaces of one target API server, so that one
// sequence of resourceVersions orders everything that is judged.
type world struct {
	settings
	management, target *localcluster.Cluster
	repository         *localcluster.Repository
	// gateways lead to the target, by cluster.
	gateways map[string]*gateway
	replicas []*replica
	custom   custom
	closers  []func()
}

func (w *world) start(ctx context.Context) error {
	var servers errgroup.Group
	servers.Go(func() (err error) { w.management, err = localcluster.Start(localcluster.Options{}); return err })
	servers.Go(func() (err error) { w.target, err = localcluster.Start(localcluster.Options{Bare: true}); return err })
	err := servers.Wait()
	for _, cluster := range []*localcluster.Cluster{w.management, w.target} {
		if cluster != nil {
			w.closers = append(w.closers, func() { _ = cluster.Stop() })
		}
	}
	if err != nil {
		return err
	}
	w.target.Simulator.SetDelay(func(string, string) time.Duration { return hookDelay })
	if w.backend == string(appv1.BackendFlux) {
		stop, err := fluxcd.Install(w.management)
		if err != nil {
			return err
		}
		w.closers = append(w.closers, stop)
	}
	w.repository = localcluster.NewRepository()
	w.closers = append(w.closers, w.repository.Close)
	if err := w.createFixtures(ctx); err != nil {
		return err
	}
	return w.startReplicas(ctx)
}

func (w *world) close() {
	for _, closer := range slices.Backward(w.closers) {
		closer()
	}
}

func (w *world) newGateway(cluster *localcluster.Cluster) (*gateway, error) {
	g, err := newGateway(cluster)
	if err == nil {
		w.closers = append(w.closers, g.close)
	}
	return g, err
}

func (w *world) createFixtures(ctx context.Context) error {
	objects := []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: harness.StrataNamespace}},
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}},
		&appv1.Catalog{ObjectMeta: meta(catalogName), Spec: appv1.CatalogSpec{Repositories: []appv1.Repository{{URL: w.repository.URL}}}},
	}
	w.gateways = map[string]*gateway{}
	for _, cluster := range clusters {
		g, err := w.newGateway(w.target)
		if err != nil {
			return err
		}
		w.gateways[cluster] = g
		objects = append(objects, &corev1.Secret{ObjectMeta: meta(cluster + "-kubeconfig"), Data: map[string][]byte{"value": g.kubeconfig}})
	}
	for _, object := range append(objects, policies()...) {
		if err := w.management.Client.Create(ctx, object); client.IgnoreAlreadyExists(err) != nil {
			return fmt.Errorf("creating %s: %w", object.GetName(), err)
		}
	}
	return nil
}

func (w *world) startReplicas(ctx context.Context) error {
	for _, name := range []string{"replica-a", "replica-b"} {
		g, err := w.newGateway(w.management)
		if err != nil {
			return err
		}
		r, err := newReplica(name, w.management, g, w.settings)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithCancel(ctx)
		var supervisor sync.WaitGroup
		supervisor.Go(func() {
			if err := r.supervise(ctx); err != nil {
				log.Print(err)
			}
		})
		w.replicas = append(w.replicas, r)
		w.closers = append(w.closers, func() { cancel(); supervisor.Wait() })
	}
	return nil
}

// play makes a round's changes under faults, lets the faults stop, and judges what came of it.
func (w *world) play(ctx context.Context, f *fleet, r *round, faults *injector) error {
	log.Printf("== %s", r.name)
	began := time.Now()
	mark := w.target.Recorder.Events("").Last().ResourceVersion
	w.repository.Add(r.charts...)

	faulting, calm := context.WithCancel(ctx)
	defer calm()
	var group errgroup.Group
	faults.spent.Store(false)
	group.Go(func() error { return faults.run(ctx, faulting, r) })
	err := w.change(ctx, r)
	// The faults last until they are used up or the round is over.
	for err == nil && ctx.Err() == nil && !faults.spent.Load() && (len(r.changed) == 0 || w.arrived(ctx, f) != nil) {
		times.Sleep(ctx, 200*time.Millisecond)
	}
	calm()
	if err := group.Wait(); err != nil {
		return err
	}
	if err != nil {
		return fmt.Errorf("making the changes: %w", err)
	}

	calmed := time.Now()
	if err := retry(ctx, w.patience, func(ctx context.Context) error { return w.arrived(ctx, f) }); err != nil {
		return fmt.Errorf("stuck %s after the last fault: %w", w.patience, err)
	}
	recovery := time.Since(calmed)
	if err := retry(ctx, time.Minute, func(ctx context.Context) error { return w.leaks(ctx, f) }); err != nil {
		return fmt.Errorf("leaked: %w", err)
	}
	if err := w.target.Recorder.Sync(ctx, ""); err != nil {
		return err
	}
	// By time, not by the mark: a deletion that was learnt of after a restart has an old resourceVersion.
	events := w.target.Recorder.Events("").Where(func(e localcluster.Event) bool { return e.Time.After(began) })
	if err := judge(r, events, mark); err != nil {
		return err
	}
	var found map[string]*unstructured.Unstructured
	if err := retry(ctx, time.Minute, func(ctx context.Context) (err error) {
		found, err = w.custom.look(ctx, w.target.Client, f.installed)
		return err
	}); err != nil {
		return fmt.Errorf("reading the CRDs and their objects: %w", err)
	}
	if err := w.custom.judge(found); err != nil {
		return err
	}
	log.Printf("   passed in %s, %s after the last fault", time.Since(began).Round(time.Second/10), recovery.Round(time.Second/10))
	return w.checkLogs()
}

func (w *world) change(ctx context.Context, r *round) error {
	if r.whileDown {
		for _, replica := range w.replicas {
			replica.mu.Lock()
			replica.controller.Kill()
		}
		defer func() {
			for _, replica := range w.replicas {
				replica.mu.Unlock()
			}
		}()
	}
	for _, edit := range r.edits {
		if err := retry(ctx, w.patience, func(ctx context.Context) error { return edit(ctx, w.management.Client) }); err != nil {
			return err
		}
	}
	return nil
}

func (w *world) checkLogs() error {
	for _, r := range w.replicas {
		text := r.controller.Log()
		for _, sign := range []string{"panic: ", "fatal error: ", "DATA RACE", "Observed a panic", "internal error: ", secretPrefix} {
			if at := strings.Index(text, sign); at >= 0 {
				return fmt.Errorf("%s logged:\n%s", r.name, text[at:min(at+2000, len(text))])
			}
		}
	}
	return nil
}

// writeReport keeps what is needed to understand a failure, since the clusters' folders are removed.
func (w *world) writeReport(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	files := map[string]string{"target.txt": w.target.Recorder.Events("").String()}
	for _, r := range w.replicas {
		stacks, _ := r.goroutines(ctx)
		files[r.name+".log"], files[r.name+"-goroutines.txt"] = r.controller.Log(), strings.Join(stacks, "\n\n")
	}
	for name, list := range map[string]client.ObjectList{
		"apps.yaml": &appv1.AppList{}, "clusterlayers.yaml": &priorityv1.ClusterLayersList{}, "events.yaml": &corev1.EventList{},
	} {
		if w.management.Client.List(ctx, list, client.InNamespace(namespace)) == nil {
			text, _ := yaml.Marshal(list)
			files[name] = string(text)
		}
	}
	err := os.MkdirAll(w.report, 0o750)
	for name, text := range files {
		if err == nil {
			err = os.WriteFile(filepath.Join(w.report, name), []byte(text), 0o600)
		}
	}
	if err != nil {
		log.Printf("writing the report: %v", err)
	}
}

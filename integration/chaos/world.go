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
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/integration/internal/fluxcd"
	"strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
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
	// hands is held to damage the target or to restart it.
	hands  sync.Mutex
	starts tally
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

package fluxcd

import (
	"context"
	"errors"
	"fmt"
	"sync"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/pkg/target"
)

// standIn plays source-controller and helm-controller.
type standIn struct {
	// live does all reads but the lists by which one object's change finds others.
	live    client.Client
	cached  client.Reader
	targets *target.Pool

	// indexes and archives take the place of source-controller's storage. They go by digest.
	indexes, archives sync.Map
	// waits holds the function that ends each HelmRelease's running wait.
	waits sync.Map
}

func startStandIn(cluster *localcluster.Cluster) (stop func(), err error) {
	mgr, err := manager.New(cluster.Config, manager.Options{
		Scheme:     localcluster.NewScheme(),
		Logger:     logr.Discard(),
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true), MaxConcurrentReconciles: workers},
	})
	if err != nil {
		return nil, fmt.Errorf("setting up the stand-in for Flux: %w", err)
	}
	s := &standIn{live: cluster.Client, cached: mgr.GetCache()}
	if s.targets, err = target.NewPool(cluster.Config); err != nil {
		return nil, err
	}
	asked := builder.WithPredicates(predicate.Funcs{UpdateFunc: s.wasAsked})
	if err := errors.Join(
		builder.ControllerManagedBy(mgr).For(&sourcev1.HelmRepository{}, asked).
			Complete(reconcile.Func(s.reconcileRepository)),
		builder.ControllerManagedBy(mgr).For(&sourcev1.HelmChart{}, asked).
			Watches(&sourcev1.HelmRepository{}, handler.EnqueueRequestsFromMapFunc(s.chartsBehind)).
			Complete(reconcile.Func(s.reconcileChart)),
		builder.ControllerManagedBy(mgr).For(&sourcev1.OCIRepository{}, asked).
			Complete(reconcile.Func(s.reconcileOCIRepository)),
		builder.ControllerManagedBy(mgr).For(&helmv2.HelmRelease{}, asked).
			Watches(&sourcev1.OCIRepository{}, handler.EnqueueRequestsFromMapFunc(s.releasesOf), builder.WithPredicates(gotArtifact)).
			Watches(&sourcev1.HelmChart{}, handler.EnqueueRequestsFromMapFunc(s.releasesOf), builder.WithPredicates(gotArtifact)).
			Watches(&sourcev1.ExternalArtifact{}, handler.EnqueueRequestsFromMapFunc(s.releasesOf), builder.WithPredicates(gotArtifact)).
			Complete(reconcile.Func(s.reconcileRelease)),
	); err != nil {
		return nil, fmt.Errorf("setting up the stand-in for Flux: %w", err)
	}

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := mgr.Start(ctx); err != nil && ctx.Err() == nil {
			panic(fmt.Errorf("the stand-in for Flux has stopped: %w", err))
		}
	})
	return func() {
		cancel()
		running.Wait()
	}, nil
}

// wasAsked passes a new generation and a request to reconcile. Either ends a HelmRelease's running wait.
func (s *standIn) wasAsked(e event.UpdateEvent) bool {
	if e.ObjectOld.GetGeneration() == e.ObjectNew.GetGeneration() && requestOf(e.ObjectOld) == requestOf(e.ObjectNew) {
		return false
	}
	if interrupt, ok := s.waits.Load(e.ObjectNew.GetUID()); ok {
		interrupt.(context.CancelFunc)()
	}
	return true
}

var gotArtifact = predicate.Funcs{
	UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld.(sourcev1.Source).GetArtifact(), e.ObjectNew.(sourcev1.Source).GetArtifact()
		return after != nil && !before.HasRevision(after.Revision)
	},
	CreateFunc: func(e event.CreateEvent) bool { return e.Object.(sourcev1.Source).GetArtifact() != nil },
	DeleteFunc: func(event.DeleteEvent) bool { return false },
}

func (s *standIn) chartsBehind(ctx context.Context, object client.Object) (requests []reconcile.Request) {
	artifact := object.(sourcev1.Source).GetArtifact()
	var charts sourcev1.HelmChartList
	if artifact == nil || s.cached.List(ctx, &charts, client.InNamespace(object.GetNamespace())) != nil {
		return nil
	}
	for i := range charts.Items {
		chart := &charts.Items[i]
		if chart.Spec.SourceRef.Name == object.GetName() && chart.Status.ObservedSourceArtifactRevision != artifact.Revision {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(chart)})
		}
	}
	return requests
}

func (s *standIn) releasesOf(ctx context.Context, object client.Object) (requests []reconcile.Request) {
	var releases helmv2.HelmReleaseList
	if s.cached.List(ctx, &releases, client.UnsafeDisableDeepCopy) != nil {
		return nil
	}
	for i := range releases.Items {
		if key, _ := sourceOf(&releases.Items[i]); key == client.ObjectKeyFromObject(object) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&releases.Items[i])})
		}
	}
	return requests
}

func requestOf(object client.Object) string {
	return object.GetAnnotations()[fluxmeta.ReconcileRequestAnnotation]
}

func setCondition(conditions *[]metav1.Condition, generation int64, kind string, status metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(conditions, metav1.Condition{Type: kind, Status: status, Reason: reason, Message: message, ObservedGeneration: generation})
}

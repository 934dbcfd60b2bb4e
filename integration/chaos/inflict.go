package main

import (
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// inflict does one kind of damage. It returns how to undo it, where that is not Strata's job.
func (w *world) inflict(ctx context.Context, kind harm, m *member) (undo func(context.Context) error, _ error) {
	switch kind {
	case replaceCluster:
		g := w.gateways[m.cluster]
		// Before, so that no watch tells of the deletions. After, for the requests that were meant for the old cluster.
		g.server.CloseClientConnections()
		defer g.server.CloseClientConnections()
		g.renew()
		return nil, w.wipe(ctx, m.cluster)
	case emptyCluster:
		return nil, w.wipe(ctx, m.cluster)
	case crashWorkload:
		return w.crash(ctx, m)
	case editWorkload:
		return w.editByHand(ctx, m)
	default:
		return w.remove(ctx, m, kind == removeRelease)
	}
}

// remove deletes the member's workload, and with release its records too.
func (w *world) remove(ctx context.Context, m *member, release bool) (undo func(context.Context) error, _ error) {
	c := w.target.Client
	workload, err := w.workloadOf(ctx, m)
	if err != nil {
		return nil, err
	}
	if err := c.Delete(ctx, workload); err != nil {
		return nil, err
	}
	if release {
		// The release's CRDs and custom objects stay, so that any loss of those is Strata's doing.
		return nil, c.DeleteAllOf(ctx, &corev1.Secret{}, client.InNamespace(m.cluster), client.MatchingLabels{"owner": "helm", "name": m.release})
	}
	return func(ctx context.Context) error {
		workload.ResourceVersion, workload.UID = "", ""
		// An upgrade may have brought it back.
		return client.IgnoreAlreadyExists(c.Create(ctx, workload))
	}, nil
}

func (w *world) workloadOf(ctx context.Context, m *member) (*appsv1.Deployment, error) {
	workload := &appsv1.Deployment{}
	return workload, w.target.Client.Get(ctx, client.ObjectKey{Namespace: m.cluster, Name: m.release}, workload)
}

// isDead reports whether the member's workload is gone or has no Pod.
func (w *world) isDead(ctx context.Context, m *member) (bool, error) {
	workload, err := w.workloadOf(ctx, m)
	return workload.Status.AvailableReplicas == 0, client.IgnoreNotFound(err)
}

func (w *world) crash(ctx context.Context, m *member) (undo func(context.Context) error, _ error) {
	w.target.Simulator.Crash(m.cluster, m.release)
	undo = func(context.Context) error {
		w.target.Simulator.Recover(m.cluster, m.release)
		return nil
	}
	return undo, poll(ctx, func(ctx context.Context) (bool, error) { return w.isDead(ctx, m) })
}

// editByHand sets an old image or an old marker. The workload turns ready with it.
func (w *world) editByHand(ctx context.Context, m *member) (undo func(context.Context) error, _ error) {
	written, err := w.workloadOf(ctx, m)
	if err != nil {
		return nil, err
	}
	edited := written.DeepCopy()
	if template := &edited.Spec.Template; m.confidential() {
		template.Annotations["simulator.strata.dev/marker"] = "round-0"
	} else {
		template.Spec.Containers[0].Image = "example.invalid/old:" + versionOf(0)
	}
	if err := w.target.Client.Patch(ctx, edited, client.StrategicMergeFrom(written.DeepCopy())); err != nil {
		return nil, err
	}
	return func(ctx context.Context) error {
		live, err := w.workloadOf(ctx, m)
		// Strata may have written it since.
		if err != nil || live.UID != edited.UID || live.Generation != edited.Generation {
			return client.IgnoreNotFound(err)
		}
		patch := client.StrategicMergeFrom(live.DeepCopy())
		live.Spec.Template = written.Spec.Template
		return w.target.Client.Patch(ctx, live, patch)
	}, nil
}

// wipe deletes all that a cluster has but its namespace.
func (w *world) wipe(ctx context.Context, cluster string) error {
	c := w.target.Client
	var errs []error
	for _, kind := range []client.Object{&appsv1.Deployment{}, &batchv1.Job{}, &corev1.Secret{}} {
		errs = append(errs, c.DeleteAllOf(ctx, kind, client.InNamespace(cluster), client.PropagationPolicy(metav1.DeletePropagationBackground)))
	}
	for _, kind := range customKinds {
		crd := parse(crdManifest(cluster, kind, allFields))
		errs = append(errs, client.IgnoreNotFound(c.Delete(ctx, crd)), poll(ctx, func(ctx context.Context) (bool, error) {
			err := c.Get(ctx, client.ObjectKeyFromObject(crd), crd)
			return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
		}))
	}
	w.custom.forget(cluster)
	return errors.Join(errs...)
}

func poll(ctx context.Context, done wait.ConditionWithContextFunc) error {
	return wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, done)
}

package helm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"helm.sh/helm/v4/pkg/kube"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/resource"

	"strata.dev/strata/pkg/health"
)

var errManifest = errors.New("invalid manifest")

// kubeClient is Helm's client, with the operation's waits and cancellation.
type kubeClient struct {
	*kube.Client
	op *operation
}

// IsReachable has nothing to add: the operation has just read the release.
func (*kubeClient) IsReachable() error { return nil }

func (c *kubeClient) GetWaiter(kube.WaitStrategy) (kube.Waiter, error) { return waiter{op: c.op}, nil }

func (c *kubeClient) GetWaiterWithOptions(kube.WaitStrategy, ...kube.WaitOption) (kube.Waiter, error) {
	return waiter{op: c.op}, nil
}

// GetPodList serves only the printing of hooks' logs, which nobody would read.
func (*kubeClient) GetPodList(string, metav1.ListOptions) (*corev1.PodList, error) {
	return &corev1.PodList{}, nil
}

// Build reads a manifest. Helm asks for validation only of what it is about to apply. The rest is to be compared
// or deleted, and a kind there that the cluster no longer serves must not block the release for ever.
func (c *kubeClient) Build(reader io.Reader, validate bool) (kube.ResourceList, error) {
	if validate {
		resources, err := c.Client.Build(reader, true)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", errManifest, err)
		}
		return resources, nil
	}
	manifest, err := io.ReadAll(reader)
	if err != nil {
		return nil, err
	}
	objects, err := parseManifest(string(manifest))
	if err != nil {
		return nil, err
	}
	var served bytes.Buffer
	for _, u := range objects {
		_, err := c.op.release.Target.Mapping(context.WithoutCancel(c.op.ctx), u.GroupVersionKind())
		if meta.IsNoMatchError(err) {
			continue
		}
		if err := errors.Join(err, json.NewEncoder(&served).Encode(u.Object)); err != nil {
			return nil, c.op.abort(err)
		}
	}
	return c.Client.Build(&served, false)
}

func (c *kubeClient) Create(resources kube.ResourceList, options ...kube.ClientCreateOption) (*kube.Result, error) {
	if err := c.op.stopped(); err != nil {
		return nil, err
	}
	return c.Client.Create(resources, options...)
}

// Update always returns a result, which Helm reads even after an error.
func (c *kubeClient) Update(originals, targets kube.ResourceList, options ...kube.ClientUpdateOption) (*kube.Result, error) {
	if err := c.op.stopped(); err != nil {
		return &kube.Result{}, err
	}
	if err := c.op.clearStuckJobs(targets); err != nil {
		return &kube.Result{}, err
	}
	if !c.op.serverSide {
		if err := c.undoUnfinished(targets, options); err != nil {
			return &kube.Result{}, err
		}
	}
	// Helm would delete the originals that are not targets even if another release has taken them over. prune does it.
	return c.Client.Update(originals.Intersect(targets), targets, options...)
}

// undoUnfinished patches from each unfinished revision to the new one. Client-side apply compares only with the
// running revision, so reverting to that would leave in place whatever a failed upgrade had added.
func (c *kubeClient) undoUnfinished(targets kube.ResourceList, options []kube.ClientUpdateOption) error {
	done := map[string]bool{}
	for _, release := range c.op.unfinished {
		if done[release.Manifest] {
			continue
		}
		done[release.Manifest] = true
		originals, err := c.Build(bytes.NewBufferString(release.Manifest), false)
		if err != nil {
			return err
		}
		var copies kube.ResourceList
		for _, info := range targets.Intersect(originals) {
			clone := *info // An update overwrites its target with the server's answer.
			clone.Object = info.Object.DeepCopyObject()
			copies.Append(&clone)
		}
		if _, err := c.Client.Update(originals.Intersect(copies), copies, options...); err != nil {
			return err
		}
	}
	return nil
}

// Delete keeps the cause of a failure, which Helm's uninstall drops.
func (c *kubeClient) Delete(resources kube.ResourceList, policy metav1.DeletionPropagation) (*kube.Result, []error) {
	resources = resources.Filter(func(info *resource.Info) bool { return info.Name != "" })
	if len(resources) == 0 {
		return &kube.Result{}, nil
	}
	result, errs := c.Client.Delete(resources, policy)
	if len(errs) > 0 {
		_ = c.op.abort(errors.Join(errs...))
	}
	return result, errs
}

// waiter replaces Helm's, which lists the whole namespace for every kind of every release.
type waiter struct{ op *operation }

// Wait is called once per action, right after the release's objects have been applied.
func (w waiter) Wait(resources kube.ResourceList, _ time.Duration) error {
	op := w.op
	applied := objectsOf(resources)
	if err := op.prune(applied); err != nil {
		return op.abort(err)
	}
	switch op.awaited {
	case awaitNothing:
		return nil
	case awaitCRDs:
		applied = objectsOf(resources.Filter(func(info *resource.Info) bool {
			return info.Mapping.GroupVersionKind.Kind == "CustomResourceDefinition"
		}))
	case awaitAll:
	}
	return op.wait(func(ctx context.Context) error {
		return health.WaitApplied(ctx, op.release.Target, applied, op.release.Waiting)
	})
}

func (w waiter) WaitWithJobs(resources kube.ResourceList, timeout time.Duration) error {
	return w.Wait(resources, timeout)
}

func (w waiter) WatchUntilReady(resources kube.ResourceList, _ time.Duration) error {
	return w.op.wait(func(ctx context.Context) error {
		return health.WaitHooks(ctx, w.op.release.Target, objectsOf(resources), func(what string) {
			w.op.release.Waiting("hook " + what)
		})
	})
}

func (w waiter) WaitForDelete(resources kube.ResourceList, _ time.Duration) error {
	objects := make([]health.Object, len(resources))
	for i, u := range objectsOf(resources) {
		objects[i] = health.ObjectOf(u, w.op.release.Key.Namespace)
	}
	return w.op.waitGone(objects)
}

func (op *operation) wait(wait func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(op.ctx, op.timeout)
	defer cancel()
	return op.abort(wait(ctx))
}

func (op *operation) waitGone(objects []health.Object) error {
	return op.wait(func(ctx context.Context) error {
		return health.WaitGone(ctx, op.release.Target, objects, op.release.Waiting)
	})
}

// objectsOf returns the resources' objects, which after a write are the server's answers.
func objectsOf(resources kube.ResourceList) []*unstructured.Unstructured {
	objects := make([]*unstructured.Unstructured, len(resources))
	for i, info := range resources {
		objects[i] = info.Object.(*unstructured.Unstructured) // Build makes no other type.
	}
	return objects
}

package fluxcd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/fluxcd/pkg/apis/kustomize"
	"github.com/fluxcd/pkg/runtime/cel"
	"github.com/fluxcd/pkg/runtime/statusreaders"
	"helm.sh/helm/v4/pkg/kube"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/cli-runtime/pkg/resource"

	"strata.dev/strata/internal/times"
	"strata.dev/strata/internal/watches"
	"strata.dev/strata/pkg/health"
	"strata.dev/strata/pkg/target"
)

// pollInterval is helm-controller's. The stand-in also looks again as soon as the first object that is not ready changes.
const pollInterval = 5 * time.Second

var (
	deploymentKind = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	jobKind        = schema.GroupKind{Group: "batch", Kind: "Job"}
)

// waiter judges as helm-controller does: with Flux's own CEL and kstatus, and with none of Strata's corrections.
type waiter struct {
	ctx       context.Context // Helm's interfaces pass none.
	cluster   *target.Client
	exprs     map[schema.GroupKind]*cel.StatusEvaluator
	hooksOnly bool
}

func evaluatorsOf(checks []kustomize.CustomHealthCheck) (map[schema.GroupKind]*cel.StatusEvaluator, error) {
	evaluators := map[schema.GroupKind]*cel.StatusEvaluator{}
	for _, check := range checks {
		kind := schema.FromAPIVersionAndKind(check.APIVersion, check.Kind).GroupKind()
		if evaluators[kind] != nil {
			return nil, fmt.Errorf("duplicate custom health check for GroupKind %s", kind)
		}
		var err error
		if evaluators[kind], err = cel.NewStatusEvaluator(&check.HealthCheckExpressions); err != nil {
			return nil, err
		}
	}
	return evaluators, nil
}

func (w waiter) Wait(resources kube.ResourceList, timeout time.Duration) error {
	if w.hooksOnly {
		return nil
	}
	return w.wait(w.ctx, resources, timeout, false)
}

func (w waiter) WaitWithJobs(resources kube.ResourceList, timeout time.Duration) error {
	return w.Wait(resources, timeout)
}

// WatchUntilReady waits for hooks, which helm-controller never interrupts.
func (w waiter) WatchUntilReady(resources kube.ResourceList, timeout time.Duration) error {
	return w.wait(context.WithoutCancel(w.ctx), resources, timeout, true)
}

func (w waiter) WaitForDelete(resources kube.ResourceList, timeout time.Duration) error {
	if w.hooksOnly {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.ctx), timeout)
	defer cancel()
	var objects []health.Object
	for _, info := range resources {
		objects = append(objects, objectOf(info))
	}
	return health.WaitGone(ctx, w.cluster, objects, nil)
}

func (w waiter) wait(ctx context.Context, resources kube.ResourceList, timeout time.Duration, hooks bool) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	resources = slices.DeleteFunc(slices.Clone(resources), func(info *resource.Info) bool {
		return objectOf(info).GVK.GroupKind() == deploymentKind && specOf(info)["paused"] == true
	})
	for {
		var unready []string
		var awaitChange func()
		for _, info := range resources {
			live, state := w.read(context.WithoutCancel(ctx), info, hooks)
			described := fmt.Sprintf("%s/%s/%s status: '%s'", objectOf(info).GVK.Kind, info.Namespace, info.Name, state)
			if state == status.FailedStatus {
				return fmt.Errorf("failed early due to stalled resources: [%s]", described)
			}
			if state == status.CurrentStatus {
				continue
			}
			if unready = append(unready, described); awaitChange == nil {
				awaitChange = func() { w.awaitChange(ctx, info, live) }
			}
		}
		switch {
		case len(unready) == 0:
			return nil
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			return fmt.Errorf("timeout waiting for: [%s]", strings.Join(unready, ", "))
		}
		if awaitChange(); errors.Is(ctx.Err(), context.Canceled) {
			return ctx.Err()
		}
	}
}

func (w waiter) read(ctx context.Context, info *resource.Info, hook bool) (*unstructured.Unstructured, status.Status) {
	ctx, cancel := context.WithTimeout(ctx, pollInterval)
	defer cancel()
	kind := objectOf(info).GVK.GroupKind()
	live, err := health.Get(ctx, w.cluster, objectOf(info))
	evaluator := w.exprs[kind]
	if evaluator == nil {
		evaluator = w.exprs[schema.GroupKind{Group: kind.Group}]
	}
	result := &status.Result{Status: status.CurrentStatus}
	switch {
	case err != nil:
	case live == nil && specOf(info)["ttlSecondsAfterFinished"] != nil:
	case live == nil:
		result.Status = status.NotFoundStatus
	case evaluator != nil:
		result, err = evaluator.Evaluate(ctx, live)
	case kind == jobKind:
		*result = statusreaders.ComputeJobStatus(live)
	case !hook:
		result, err = status.Compute(live)
	case kind == schema.GroupKind{Kind: "Pod"}:
		result.Status = map[health.Outcome]status.Status{
			health.Unfinished: status.InProgressStatus, health.Succeeded: status.CurrentStatus, health.Failed: status.FailedStatus,
		}[health.OutcomeOf(live)]
	}
	if err != nil {
		return live, status.UnknownStatus
	}
	return live, result.Status
}

func (w waiter) awaitChange(ctx context.Context, info *resource.Info, live *unstructured.Unstructured) {
	ctx, cancel := context.WithTimeout(ctx, pollInterval)
	defer cancel()
	changed := false
	if live != nil {
		options := metav1.ListOptions{FieldSelector: "metadata.name=" + info.Name, ResourceVersion: live.GetResourceVersion()}
		_ = watches.Until(ctx, w.cluster.Dynamic().Resource(info.Mapping.Resource).Namespace(live.GetNamespace()).Watch, options,
			func(watch.EventType, *unstructured.Unstructured) (bool, error) {
				changed = true
				return true, nil
			})
	}
	if !changed {
		times.Sleep(ctx, pollInterval/20)
	}
}

func objectOf(info *resource.Info) health.Object {
	return health.Object{GVK: info.Mapping.GroupVersionKind, Namespace: info.Namespace, Name: info.Name}
}

func specOf(info *resource.Info) map[string]any {
	u, ok := info.Object.(*unstructured.Unstructured)
	if !ok {
		return nil
	}
	spec, _ := u.Object["spec"].(map[string]any)
	return spec
}

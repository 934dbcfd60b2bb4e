package scheduling

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/text"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/policy"
)

// reportPolicy has a policy's status say if it cannot be read. Scheduling does not wait for that.
// A change of status is ignored, or two installations that read a policy differently would correct each other for ever.
func (c *Controller) reportPolicy(ctx context.Context, before, after *priorityv1.AppPriority) {
	if after == nil || before != nil && before.UID == after.UID && before.Generation == after.Generation {
		return
	}
	go func() {
		for delay := firstRetry; ; delay = min(2*delay, lastRetry) {
			err := c.writePolicyStatus(ctx, after)
			if err != nil && ctx.Err() == nil && !apierrors.IsConflict(err) {
				log.FromContext(ctx).Error(err, "Cannot write the policy's status", "policy", after.Name)
			}
			if err == nil || isFinal(err) || !times.Sleep(ctx, delay) {
				return
			}
		}
	}()
}

// isFinal reports whether a write failed on a role or a CRD from before policies had a status.
func isFinal(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) }

func (c *Controller) writePolicyStatus(ctx context.Context, seen *priorityv1.AppPriority) error {
	var p priorityv1.AppPriority
	// A later spec has a report of its own.
	if err := c.cache.Get(ctx, client.ObjectKeyFromObject(seen), &p); err != nil || p.UID != seen.UID || p.Generation != seen.Generation {
		return client.IgnoreNotFound(err)
	}
	problem := policy.Compile([]priorityv1.AppPriority{p})[0].Err
	if problem == nil {
		if !meta.RemoveStatusCondition(&p.Status.Conditions, priorityv1.ConditionReady) {
			return nil
		}
		return c.client.Status().Update(ctx, &p)
	}
	ready := metav1.Condition{
		Type: priorityv1.ConditionReady, Status: metav1.ConditionFalse, ObservedGeneration: p.Generation,
		Reason: string(appv1.ReasonInvalid), Message: text.ForStatus(problem.Error()),
	}
	if !meta.SetStatusCondition(&p.Status.Conditions, ready) {
		return nil
	}
	err := c.client.Status().Update(ctx, &p)
	if err == nil || isFinal(err) {
		c.Event(seen, corev1.EventTypeWarning, ready.Reason, ready.Message)
	}
	return err
}

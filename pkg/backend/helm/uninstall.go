package helm

import (
	"context"
	"fmt"
	"slices"
	"time"

	rcommon "helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"

	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/target"
)

// Uninstall implements backend.Backend. The records go last, so a retry always knows what to wait for.
// It also finishes an uninstall that someone else made with the history kept.
func (*Backend) Uninstall(ctx context.Context, release backend.Release) error {
	h, err := loadHistory(ctx, release.Target, release.Key)
	if err == nil {
		err = newOperation(ctx, release, h).uninstall()
	}
	return target.Explain(err)
}

func (op *operation) uninstall() error {
	latest := op.history.latest()
	if latest == nil {
		return nil
	}
	if owner := backend.OwnerIn(latest.labels); owner != (backend.Owner{}) && owner != op.Owner() {
		return fmt.Errorf("release %s belongs to the App %s", op.Key, owner)
	}
	op.Timeout = op.App.Spec.Uninstall.Timeout.Duration()
	if err := op.loadEarlier(nil); err != nil {
		return err
	}
	workloads := op.workloadsAmong(op.Earlier())
	var err error
	if latest.status() == rcommon.StatusUninstalled {
		err = op.deleteObjects(false)
	} else if err = op.runUninstall(latest); err != nil && latest.status() == rcommon.StatusUninstalling && latest.step() != op.step {
		_ = op.save() // It only spares the next attempt some work, and the first error is the cause.
	}
	// Pods of the last layer to go may never end: the CNI that they need for that may have gone beside them.
	if err == nil && !op.App.Status.Admission.LastToGo {
		err = op.awaitPods(workloads)
	}
	if err != nil {
		return err
	}
	for _, r := range slices.Clone(op.history.records) {
		if err := op.history.delete(op.ctx, r); err != nil {
			return err
		}
	}
	return nil
}

// runUninstall runs the delete hooks and deletes the objects between them, from where the last attempt left off.
func (op *operation) runUninstall(latest *record) error {
	release := latest.release
	pre, post := hooksOf(release, releasev1.HookPreDelete), hooksOf(release, releasev1.HookPostDelete)
	if latest.status() != rcommon.StatusUninstalling {
		if err := op.ctx.Err(); err != nil {
			return err
		}
		if latest != op.history.running {
			if err := op.endHooks(release); err != nil {
				return err
			}
		}
		op.enter(stepPreDelete, pre)
		release.Info.Deleted = time.Now()
		release.SetStatus(rcommon.StatusUninstalling, "Deletion in progress")
		if err := op.save(); err != nil {
			return err
		}
	} else if op.step = latest.step(); op.step != stepPreDelete && op.step != stepDelete && op.step != stepPostDelete {
		// Helm's own uninstall began this, and a hook's last run may be that of an install.
		op.enter(stepPreDelete, slices.DeleteFunc(slices.Clone(pre), func(hook *releasev1.Hook) bool { return !hook.LastRun.StartedAt.Before(release.Info.Deleted) }))
	}

	first := op.step == stepPreDelete
	if first {
		if err := op.runHooks(pre); err != nil {
			return err
		}
	}
	if err := op.deleteObjects(first); err != nil {
		return err
	}
	if op.step != stepPostDelete {
		op.enter(stepPostDelete, post)
	}
	return op.runHooks(post)
}

// deleteObjects deletes the objects of the running revision and of every failed one after it, and waits until they are gone.
// Only the first time does an object without Helm's annotations call for a warning. Later, a controller may have
// created it in the place of one that was deleted.
func (op *operation) deleteObjects(first bool) error {
	if err := op.recallEarlier(nil); err != nil {
		return err
	}
	removal, err := op.PlanRemoval(op.ctx, op.Earlier(), nil, nil)
	if err != nil {
		return err
	}
	if first {
		removal.WarnOfUnmarked()
		op.step = stepDelete
	}
	return removal.Run(op.ctx)
}

package helm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/release"
	rcommon "helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"strata.dev/strata/pkg/backend"
)

// storageDriver shows Helm's actions an operation's history. Helm's own driver lists and unpacks every record
// several times per action, and the actions take a failed list for a release that does not exist.
type storageDriver struct{ op *operation }

var _ driver.Driver = storageDriver{}

func (storageDriver) Name() string { return driver.SecretsDriverName }

// Query answers the two questions that install, upgrade and uninstall ask: the latest record, and the deployed one.
func (d storageDriver) Query(labels map[string]string) ([]release.Releaser, error) {
	r := d.op.history.latest()
	if r != nil && labels["status"] == rcommon.StatusDeployed.String() {
		// An uninstall asks in order to mark it superseded, which would hide its objects from a retry.
		if !r.release.Info.Deleted.IsZero() {
			return nil, driver.ErrReleaseNotFound
		}
		r = d.op.history.running
	}
	if r == nil {
		return nil, driver.ErrReleaseNotFound
	}
	return []release.Releaser{r.release}, nil
}

// Create is an action's first write, and comes after the chart has rendered.
func (d storageDriver) Create(_ string, rel release.Releaser) error {
	created, ok := rel.(*releasev1.Release)
	if !ok {
		return fmt.Errorf("cannot store a release of type %T", rel)
	}
	op := d.op
	if err := op.ctx.Err(); err != nil {
		return err
	}
	ctx := context.WithoutCancel(op.ctx)
	if err := op.configureNamespace(ctx); err != nil {
		return err
	}
	if err := op.history.trim(ctx, backend.HistoryLimit-1); err != nil {
		return err
	}
	// The namespace is made no earlier, so that a chart may hold its own, and only on demand, which saves a request.
	err := op.history.create(ctx, created)
	if apierrors.IsNotFound(err) {
		if err = createNamespace(ctx, op.release); err == nil || apierrors.IsAlreadyExists(err) {
			err = op.history.create(ctx, created)
		}
	}
	return err
}

// Update goes on after a cancellation: the record must say how the operation ended.
func (d storageDriver) Update(_ string, rel release.Releaser) error {
	h := d.op.history
	for _, r := range h.records {
		if r.release == nil || release.Releaser(r.release) != rel {
			continue
		}
		status := r.release.Info.Status
		// Helm calls a release uninstalled even if objects remain or a hook failed. It stays "uninstalling"
		// instead, so that a retry finishes the job, and is purged after that.
		if status == rcommon.StatusUninstalled || status == r.status() && (r != h.latest() || startsUnawaitedHook(r.release, d.op.began)) {
			return nil
		}
		err := h.save(context.WithoutCancel(d.op.ctx), r)
		if r == h.latest() {
			d.op.saveErr = err // Helm only logs some of these.
		}
		return err
	}
	return driver.ErrReleaseNotFound
}

// startsUnawaitedHook reports whether a hook is about to be applied that nothing will wait for. Helm rewrites the whole
// record before each, and charts have a dozen, but only of a Job or a Pod does a retry need to know.
func startsUnawaitedHook(release *releasev1.Release, since time.Time) bool {
	return slices.ContainsFunc(release.Hooks, func(hook *releasev1.Hook) bool {
		return hook.LastRun.Phase == releasev1.HookPhaseRunning && !isJobOrPod(hook) && hook.LastRun.StartedAt.After(since)
	})
}

func isJobOrPod(hook *releasev1.Hook) bool { return hook.Kind == "Job" || hook.Kind == "Pod" }

func (storageDriver) Get(string) (release.Releaser, error) { return nil, errors.ErrUnsupported }

func (storageDriver) Delete(string) (release.Releaser, error) { return nil, errors.ErrUnsupported }

func (storageDriver) List(func(release.Releaser) bool) ([]release.Releaser, error) {
	return nil, errors.ErrUnsupported
}

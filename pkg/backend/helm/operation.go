package helm

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"

	rcommon "helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"

	"strata.dev/strata/internal/objects"
	"strata.dev/strata/pkg/backend"
)

// operation is one attempt to deploy or uninstall a release. How far it has got is kept in Helm's latest record, so
// that the next attempt goes on from there, in this process or another.
type operation struct {
	*objects.Client
	ctx     context.Context
	history *history
	step    step
	// becameReady says that what the last attempt timed out on has been seen ready since.
	becameReady bool
}

// step is what a Helm revision has to do next.
type step string

const (
	// noStep is that of a revision that has succeeded, or that cannot be resumed.
	noStep        step = ""
	stepPreHooks  step = "pre-hooks"
	stepApply     step = "apply"
	stepWait      step = "wait"
	stepPostHooks step = "post-hooks"

	stepPreDelete  step = "pre-delete"
	stepDelete     step = "delete"
	stepPostDelete step = "post-delete"
)

// Labels of an unfinished record.
const (
	// stepLabel holds the record's version before its step, because the helm command copies labels to the next record.
	stepLabel = "strata.dev/step"
	// digestLabel tells a chart from one that was published again under the same version.
	digestLabel = "strata.dev/chart-digest"
	// jobsLabel has a digit for each of the manifest's first Jobs, which is 1 once that has completed.
	jobsLabel = "strata.dev/completed-jobs"
)

func (r *record) step() step {
	if name, ok := strings.CutPrefix(r.labels[stepLabel], strconv.Itoa(r.version)+"."); ok {
		return step(name)
	}
	return noStep
}

func newOperation(ctx context.Context, release backend.Release, h *history) *operation {
	op := &operation{Client: &objects.Client{Release: release}, ctx: ctx, history: h}
	// A release keeps its way of applying. Server-side apply cannot remove the fields that another tool,
	// under another manager's name, set with client-side apply.
	if latest := h.latest(); latest != nil && latest.status() != rcommon.StatusUninstalled {
		op.ClientSide = latest.release.ApplyMethod != string(releasev1.ApplyMethodServerSideApply)
	}
	return op
}

// loadEarlier reads the revisions whose objects may be on the cluster, but for the one that is being resumed, if any.
func (op *operation) loadEarlier(resumed *record) error {
	releases, err := op.history.unfinished(op.ctx)
	if err != nil {
		return err
	}
	if resumed != nil {
		releases = releases[:len(releases)-1]
	}
	running := op.history.running
	if running != nil {
		releases = append(releases, running.release)
	}
	op.Running, op.Unfinished, op.Hooks = nil, nil, objects.Set{}
	for i, release := range releases {
		if i > 0 && i < len(releases)-1 && release.Manifest == releases[i-1].Manifest {
			continue
		}
		manifest, err := objects.Parse(release.Manifest)
		if err != nil {
			return fmt.Errorf("reading the manifest of revision %d: %w", release.Version, err)
		}
		if running != nil && release == running.release {
			op.Running = op.SetOf(manifest)
		} else {
			op.Unfinished = append(op.Unfinished, op.SetOf(manifest))
		}
		for _, hook := range release.Hooks {
			if hook.LastRun.Phase != "" {
				parsed, _ := objects.Parse(hook.Manifest) // One that cannot be read was never applied.
				maps.Copy(op.Hooks, op.SetOf(parsed))
			}
		}
	}
	return nil
}

// stamp puts on a revision what the operation knows of it.
func (op *operation) stamp(release *releasev1.Release) {
	maps.Copy(release.Labels, markOf(op.Release).labels())
	if release.Labels[stepLabel] = fmt.Sprintf("%d.%s", release.Version, op.step); op.step == noStep {
		delete(release.Labels, stepLabel)
		delete(release.Labels, digestLabel)
		delete(release.Labels, jobsLabel)
	}
	if release.ApplyMethod = string(releasev1.ApplyMethodServerSideApply); op.ClientSide {
		release.ApplyMethod = string(releasev1.ApplyMethodClientSideApply)
	}
}

// save stores the latest record. It goes on after a cancellation: the record must say how the operation ended.
func (op *operation) save() error {
	latest := op.history.latest()
	op.stamp(latest.release)
	return op.history.save(context.WithoutCancel(op.ctx), latest)
}

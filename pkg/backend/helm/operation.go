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
	"strata.dev/strata/internal/render"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/catalog"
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
	// chart and values, as JSON, are the change's for as long as it may be rendered.
	chart  *catalog.Chart
	values []byte
	// forgotten says that a wait has left only the IDs of the earlier revisions' objects.
	forgotten bool
	// beforeWait lets go of what a part of the operation holds.
	beforeWait func()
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

// redeployLabel holds the last request for a redeploy that a record was made for.
const redeployLabel = "strata.dev/redeploy"

func (r *record) step() step {
	if name, ok := strings.CutPrefix(r.labels[stepLabel], strconv.Itoa(r.version)+"."); ok {
		return step(name)
	}
	return noStep
}

func newOperation(ctx context.Context, release backend.Release, h *history) *operation {
	op := &operation{Client: &objects.Client{Release: release}, ctx: ctx, history: h, beforeWait: func() {}}
	// Any number of releases may wait at once, so one that does keeps only what identifies its objects.
	op.Waiting = func(what string) {
		if op.Forget() {
			op.forgotten = true
			op.beforeWait()
		}
		h.setAside()
		release.Waiting(what)
	}
	// A release keeps its way of applying. Server-side apply cannot remove the fields that another tool,
	// under another manager's name, set with client-side apply.
	if latest := h.latest(); latest != nil && latest.status() != rcommon.StatusUninstalled {
		op.ClientSide = latest.release.ApplyMethod != string(releasev1.ApplyMethodServerSideApply)
	}
	return op
}

// loadEarlier reads the revisions whose objects may be on the cluster, but for the one that is being carried out, if any.
func (op *operation) loadEarlier(current *record) error {
	records, err := op.history.unfinished(op.ctx)
	if err != nil {
		return err
	}
	if current != nil {
		records = records[:len(records)-1]
	}
	running := op.history.running
	if running != nil {
		records = append(records, running)
	}
	op.Running, op.Unfinished, op.Hooks, op.forgotten = nil, nil, objects.Set{}, false
	for i, r := range records {
		if err := op.history.makeWhole(op.ctx, r); err != nil {
			return err
		}
		if i > 0 && i < len(records)-1 && r.release.Manifest == records[i-1].release.Manifest {
			continue
		}
		manifest, err := op.history.parse(op.ctx, r)
		if err != nil {
			return err
		}
		if r == running {
			op.Running = op.SetOf(manifest)
		} else {
			op.Unfinished = append(op.Unfinished, op.SetOf(manifest))
		}
		for _, hook := range r.release.Hooks {
			if hook.LastRun.Phase != "" {
				parsed, _ := render.Parse(op.ctx, hook.Manifest) // One that cannot be read was never applied.
				maps.Copy(op.Hooks, op.SetOf(parsed))
			}
		}
	}
	return nil
}

// recallEarlier is loadEarlier, if a wait has made that necessary again.
func (op *operation) recallEarlier(current *record) error {
	if !op.forgotten {
		return nil
	}
	return op.loadEarlier(current)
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

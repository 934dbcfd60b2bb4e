package helm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	rcommon "helm.sh/helm/v4/pkg/release/common"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"strata.dev/strata/internal/objects"
	"strata.dev/strata/internal/patches"
	"strata.dev/strata/internal/render"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/target"
)

// firstStepDone is the description that lets the second step of an install follow even after a crash.
const firstStepDone = "First of two install steps complete"

// Deploy implements backend.Backend. After a failure it returns what is stored along with the error,
// or an empty Observation if it could not read that. A wait that ran out yields a *health.NotReadyError.
func (*Backend) Deploy(ctx context.Context, release backend.Release, change backend.Change) (backend.Observation, error) {
	// Should someone install the release meanwhile, the first record cannot be created, and the attempt ends there.
	h := emptyHistory(release.Target, release.Key)
	var err error
	if !change.Unrecorded {
		if h, err = loadHistory(ctx, release.Target, release.Key); err != nil {
			return backend.Observation{}, &backend.UntriedError{Err: target.Explain(err)}
		}
	}
	op := newOperation(ctx, release, h)
	op.becameReady, op.Timeout = change.BecameReady, release.App.Spec.Upgrade.Timeout.Duration()
	if h.running == nil {
		op.Timeout = release.App.Spec.Install.Timeout.Duration()
	}
	// As maps, values can take twenty times as much, and an operation can wait long.
	if op.values, err = json.Marshal(change.Values); err != nil {
		return backend.Observation{}, fmt.Errorf("encoding the values: %w", err)
	}
	op.chart, change.Chart, change.Values = change.Chart, nil, nil
	if err = op.deploy(change); err == nil && h.latest().description == firstStepDone {
		err = op.deploy(change)
	}
	observation, observeErr := h.observation(context.WithoutCancel(ctx), change.Brief)
	return observation, target.Explain(cmp.Or(err, observeErr))
}

// deploy brings one Helm revision of the change to its end: the latest if it is the change's and can be, else a new one.
func (op *operation) deploy(change backend.Change) error {
	latest := op.history.latest()
	r := &rollout{operation: op, change: change}
	op.beforeWait = r.letGo
	var err error
	switch same := latest.holds(change.Revision) && (change.Redeploy == "" || change.Redeploy == latest.labels[redeployLabel]); {
	case same && latest.status() == rcommon.StatusDeployed && latest.description != firstStepDone:
		return r.confirm()
	case same && latest.step() != noStep && latest.release.Info.Deleted.IsZero() && latest.labels[digestLabel] == r.digest():
		err = r.resume()
	default:
		// A chart that was published again is as good as a new revision.
		err = r.begin(same && cmp.Or(latest.labels[digestLabel], r.digest()) == r.digest())
	}
	if err != nil {
		return err
	}
	return r.run()
}

func (r *rollout) digest() string {
	digest := strings.TrimPrefix(r.chart.Digest, "sha256:")
	return digest[:min(len(digest), 20)]
}

func (r *rollout) mayBegin() error {
	if r.begun || r.change.MayBegin == nil {
		return nil
	}
	return r.change.MayBegin(r.ctx)
}

// confirm finishes a change that needs no new Helm revision.
func (r *rollout) confirm() error {
	if err := r.history.setMark(r.ctx, r.history.latest(), markOf(r.Release)); err != nil {
		return err
	}
	r.recorded = true
	if err := r.configureNamespace(r.ctx); err != nil {
		return err
	}
	live, err := r.restore(nil)
	if err != nil {
		return err
	}
	return r.awaitReady(live, true)
}

// resume takes up the latest record where the last attempt left it.
func (r *rollout) resume() error {
	latest := r.history.latest()
	r.step, r.resumed, r.begun = latest.step(), true, true
	return cmp.Or(r.loadEarlier(latest), r.configureNamespace(r.ctx))
}

// begin renders the change, and records it as the next Helm revision if its objects are the release's to write.
// retry says that the latest record is of the same change.
func (r *rollout) begin(retry bool) error {
	// An uninstall can leave the change's record behind, of which nothing has begun.
	r.begun = retry && r.history.latest().release.Info.Deleted.IsZero()
	if err := r.mayBegin(); err != nil {
		return err
	}
	if err := r.closeLatest(retry); err != nil {
		return err
	}
	shrinking, err := r.growCRDs()
	if err != nil {
		return err
	}
	rendered, err := r.render()
	if err == nil {
		err = r.claim()
	}
	if err == nil {
		err = r.mayBegin() // Rendering can take long.
	}
	if err == nil {
		err = r.WriteCRDs(r.ctx, shrinking)
	}
	if err != nil {
		return err
	}
	next := rendered.release
	if next.SetStatus(rcommon.StatusPendingUpgrade, "Preparing upgrade"); r.history.running == nil {
		next.SetStatus(rcommon.StatusPendingInstall, "Initial install underway")
	}
	r.step, next.Labels[digestLabel] = stepPreHooks, r.digest()
	delete(next.Labels, jobsLabel)
	r.stamp(next)
	return r.record(rendered)
}

// growCRDs writes the CRDs of crds/ that rendering may need, and returns those that would only take something away.
// They can wait until the change is known to render.
func (r *rollout) growCRDs() (shrinking []objects.Found, _ error) {
	crds, free, err := r.CRDs(r.ctx, r.chart, r.values)
	if err != nil {
		return nil, err
	}
	defer free()
	chosen, _, err := r.ChooseCRDs(r.ctx, crds, r.history.running != nil)
	if err != nil {
		return nil, err
	}
	var growing []objects.Found
	for _, f := range chosen {
		if f.OnlyShrinks() {
			shrinking = append(shrinking, f)
		} else {
			growing = append(growing, f)
		}
	}
	// A patch that matches nothing must leave the CRDs as they are too.
	if len(growing) > 0 && len(r.change.Patches) > 0 {
		if _, _, err := r.dryRun(crds); errors.As(err, new(*patches.Error)) {
			return nil, err
		}
	}
	return shrinking, r.WriteCRDs(r.ctx, growing)
}

// closeLatest ends whatever the latest record has left unfinished. Nothing else can be running it: there is one
// operation per release at a time.
func (r *rollout) closeLatest(retry bool) error {
	latest := r.history.latest()
	if latest == nil {
		return nil
	}
	status := latest.status()
	// An uninstall kept its remaining objects on purpose, so they are no earlier revision's to prune.
	if status == rcommon.StatusUninstalled || status == rcommon.StatusSuperseded && latest != r.history.running {
		return nil
	}
	if err := r.loadEarlier(nil); err != nil || latest == r.history.running {
		return err
	}
	if retry {
		if err := r.outlastHooks(latest.release); err != nil {
			return err
		}
	}
	// The record comes first: a revision whose hooks are gone must not be resumed.
	if status != rcommon.StatusFailed || latest.step() != noStep {
		if status != rcommon.StatusFailed {
			latest.release.SetStatus(rcommon.StatusFailed, fmt.Sprintf("Interrupted while %s", status))
		}
		if err := r.save(); err != nil {
			return err
		}
	}
	return r.endHooks(latest.release)
}

// claim refuses a manifest that has a kind which the cluster does not serve, or an object that is someone else's.
func (r *rollout) claim() (err error) {
	for _, u := range r.manifest {
		if _, err := r.Target.Mapping(r.ctx, u.GroupVersionKind()); meta.IsNoMatchError(err) {
			return fmt.Errorf("%w: %s: %w; its CRD must be installed first", render.ErrManifest, objects.Name(u), err)
		} else if err != nil {
			return err
		}
	}
	if r.history.running != nil {
		r.Shipped = sync.OnceValue(r.earlierCRDs)
		defer func() { r.Shipped = nil }()
	}
	r.found, err = r.Claim(r.ctx, r.manifest, false)
	return err
}

// earlierCRDs lets a CRD move from crds/, where the helm command left it unmarked, to the templates. If they cannot be
// read, the CRD counts as someone else's, and the next attempt looks again.
func (r *rollout) earlierCRDs() objects.Set {
	var stored struct{ Chart chartv2.Chart }
	if running := r.history.running; r.history.takeUp(r.ctx, running) != nil || unmarshal(r.ctx, running.stored, &stored) != nil {
		return nil
	}
	shipped := objects.Set{}
	for _, crd := range stored.Chart.CRDObjects() {
		parsed, _ := render.Parse(r.ctx, string(crd.File.Data)) // What cannot be read was never installed.
		maps.Copy(shipped, r.SetOf(parsed))
	}
	return shipped
}

// record creates the revision's record.
func (r *rollout) record(next *record) error {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	ctx := context.WithoutCancel(r.ctx)
	if err := r.configureNamespace(ctx); err != nil {
		return err
	}
	if latest := r.history.latest(); latest != nil && latest.status() == rcommon.StatusUninstalled {
		latest.release.SetStatus(rcommon.StatusSuperseded, "superseded by new release")
		if err := r.history.save(ctx, latest); err != nil {
			return err
		}
	}
	if err := r.history.trim(ctx, backend.HistoryLimit-1); err != nil {
		return err
	}
	// The namespace is made only on demand, which saves a request.
	err := r.history.create(ctx, next)
	if apierrors.IsNotFound(err) {
		if err = createNamespace(ctx, r.Release); err == nil || apierrors.IsAlreadyExists(err) {
			err = r.history.create(ctx, next)
		}
	}
	return err
}

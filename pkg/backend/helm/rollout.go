package helm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	rcommon "helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"strata.dev/strata/internal/objects"
	"strata.dev/strata/internal/render"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/catalog"
	"strata.dev/strata/pkg/health"
)

// rollout carries out the latest record: its hooks, its manifest, and the wait between them.
type rollout struct {
	*operation
	change backend.Change
	// manifest is nil before it is needed, and after a wait.
	manifest []*unstructured.Unstructured
	rules    objects.Rules
	// found is what existed of the manifest when it was claimed. It is nil if that may have changed.
	found   []objects.Found
	resumed bool
	// begun is set if an earlier attempt has recorded the change.
	begun bool
	// recorded is set once the latest record is the change's.
	recorded bool
}

func (r *rollout) setManifest(manifest []*unstructured.Unstructured) {
	r.Label(manifest)
	r.manifest, r.rules = manifest, r.RulesOf(manifest, r.change.HealthChecks)
}

// loadManifest parses that of the latest record, unless it is at hand.
func (r *rollout) loadManifest() error {
	if r.manifest != nil {
		return nil
	}
	manifest, err := r.history.parse(r.ctx, r.history.latest())
	r.setManifest(manifest)
	return err
}

// letGo drops what a wait does not need. The second step of an install is rendered from the same chart and values.
func (r *rollout) letGo() {
	r.manifest, r.found = nil, nil
	if !r.recorded || r.history.running == nil && r.chart.TwoStep {
		return
	}
	// Pruning a CRD must know whether the chart ships it in crds/.
	if r.values = nil; r.step != stepPreHooks || !r.HadCRDs() {
		r.chart = &catalog.Chart{}
	}
}

// run takes the latest record from its step to its end, and stores how that went.
func (r *rollout) run() error {
	latest, running := r.history.latest(), r.history.running
	pre, post, done := releasev1.HookPreUpgrade, releasev1.HookPostUpgrade, "Upgrade complete"
	r.recorded = true
	switch {
	case running == nil && r.chart.TwoStep:
		pre, post, done = releasev1.HookPreInstall, releasev1.HookPostInstall, firstStepDone
	case running == nil:
		pre, post, done = releasev1.HookPreInstall, releasev1.HookPostInstall, "Install complete"
	case running.holds(r.change.Revision) && running.description == firstStepDone:
		pre, post = "", ""
	}
	postHooks := hooksOf(latest.release, post)
	if err := r.proceed(hooksOf(latest.release, pre), postHooks, done == firstStepDone); err != nil {
		return r.fail(err)
	}
	// The hooks may have taken long.
	if len(postHooks) > 0 && latest.version > 1 {
		if err := r.stillLatest(); err != nil {
			return r.fail(err)
		}
	}
	if running != nil && running.status() != rcommon.StatusSuperseded {
		running.release.Info.Status = rcommon.StatusSuperseded
		err := r.history.saveIfUnchanged(context.WithoutCancel(r.ctx), running)
		// Whoever finishes another revision supersedes this record too.
		if apierrors.IsConflict(err) {
			if err := r.stillLatest(); err != nil {
				return r.fail(err)
			}
			err = r.history.save(context.WithoutCancel(r.ctx), running)
		}
		if err != nil {
			return err
		}
	}
	r.step = noStep
	latest.release.SetStatus(rcommon.StatusDeployed, done)
	return r.save()
}

// stillLatest fails if someone has made a newer revision. `helm rollback` does so even while a release is pending, and
// writes as Strata's own field manager, so the objects do not show it.
func (r *rollout) stillLatest() error {
	found, err := r.history.read(r.ctx, &record{version: r.history.latest().version + 1})
	if found {
		return fmt.Errorf("someone else has changed release %s meanwhile, as `helm rollback` does", r.Key)
	}
	return err
}

// fail records the error. The next attempt resumes the record, so that what is random in it stays as it is. Only what
// can never succeed as it was rendered is rendered again, since a lookup may find more by then.
func (r *rollout) fail(err error) error {
	if (r.step == stepPreHooks || r.step == stepApply) && (errors.Is(err, objects.ErrInvalid) || hasFailed(err)) {
		r.step = noStep
	}
	latest := r.history.latest()
	description := fmt.Sprintf("Release %q failed: %v", r.Key.Name, err)
	if latest.status() != rcommon.StatusFailed || latest.description != description || latest.step() != r.step ||
		latest.labels[jobsLabel] != latest.release.Labels[jobsLabel] {
		latest.release.SetStatus(rcommon.StatusFailed, description)
		_ = r.save() // A record that stays pending is resumed too, and the first error is the cause.
	}
	return err
}

func (r *rollout) proceed(pre, post []*releasev1.Hook, firstStep bool) (err error) {
	if r.step == stepPreHooks {
		if len(pre) > 0 {
			r.found = nil // The hooks may take long, and create objects.
		}
		if err := r.runHooks(pre); err != nil {
			return err
		}
		r.step = stepApply
	}
	if err := r.loadManifest(); err != nil {
		return err
	}
	jobs := slices.DeleteFunc(slices.Clone(r.history.latest().objects.objects), func(o health.Object) bool { return o.GVK.GroupKind() != objects.JobKind })
	var live []*unstructured.Unstructured
	if r.step == stepApply {
		live, err = r.apply()
	} else {
		live, err = r.restore(r.unfinishedJobs())
	}
	if err != nil {
		return err
	}
	// The first of two steps is there to have the CRDs served, whether the App waits or not.
	if firstStep {
		live = slices.DeleteFunc(live, func(u *unstructured.Unstructured) bool { return objects.KindOf(u) != objects.CRDKind })
		r.change.Wait = true
	}
	if err := r.awaitReady(live, r.resumed); err != nil {
		r.noteCompleted(jobs, err)
		return err
	}
	if r.step != stepPostHooks {
		r.enter(stepPostHooks, post)
	}
	return r.runHooks(post)
}

// apply writes the manifest, deletes what only earlier revisions have, and returns the server's answers.
func (r *rollout) apply() (applied []*unstructured.Unstructured, err error) {
	latest := r.history.latest()
	if err := cmp.Or(r.recallEarlier(latest), r.history.takeUp(r.ctx, latest)); err != nil {
		return nil, err
	}
	wanted := r.SetOf(r.manifest)
	for _, hook := range latest.release.Hooks {
		if hook.Kind == objects.CRDKind.Kind {
			crds, _ := render.Parse(r.ctx, hook.Manifest) // Helm has read its kind.
			maps.Copy(wanted, r.SetOf(crds))
		}
	}
	dropped := r.Earlier()
	maps.DeleteFunc(dropped, func(id objects.ID, _ *unstructured.Unstructured) bool { return wanted[id] != nil })
	if r.found == nil {
		if r.found, err = r.Claim(r.ctx, r.manifest, true); err != nil {
			return nil, err
		}
	}
	if applied, err = r.Apply(r.ctx, r.found); err != nil {
		return nil, err
	}
	removal, err := r.PlanRemoval(r.ctx, dropped, r.chart, applied)
	if err != nil {
		return nil, err
	}
	removal.WarnOfUnmarked()
	if err := removal.Run(r.ctx); err != nil {
		return nil, err
	}
	r.step = stepWait
	return applied, nil
}

// noteCompleted puts on the record which Jobs had completed when the wait ended with that error. They may be cleaned
// up before the next attempt, which must not run them again.
func (r *rollout) noteCompleted(jobs []health.Object, err error) {
	var unready []health.Object
	if late, ok := errors.AsType[*health.NotReadyError](err); ok {
		unready = late.Objects
	} else if failed, ok := errors.AsType[*health.FailedError](err); ok {
		unready = failed.Objects
	} else {
		return
	}
	digits := bytes.Repeat([]byte("1"), min(len(jobs), validation.LabelValueMaxLength))
	for i := range digits {
		if job := jobs[i]; slices.ContainsFunc(unready, func(o health.Object) bool {
			return o.GVK == job.GVK && o.Namespace == job.Namespace && o.Name == job.Name
		}) {
			digits[i] = '0'
		}
	}
	if len(digits) > 0 {
		r.history.latest().release.Labels[jobsLabel] = string(digits)
	}
}

// unfinishedJobs returns the manifest's Jobs that no attempt has seen complete.
func (r *rollout) unfinishedJobs() objects.Set {
	if r.step != stepWait || r.becameReady {
		return nil
	}
	jobs := slices.DeleteFunc(slices.Clone(r.manifest), func(u *unstructured.Unstructured) bool { return objects.KindOf(u) != objects.JobKind })
	unfinished := r.SetOf(jobs)
	for i, digit := range r.history.latest().labels[jobsLabel] {
		if digit == '1' && i < len(jobs) {
			delete(unfinished, r.ID(jobs[i]))
		}
	}
	return unfinished
}

// restore applies again what someone has deleted since the manifest was applied, and a workload that someone has edited.
// No wait would bring either back.
func (r *rollout) restore(unfinished objects.Set) ([]*unstructured.Unstructured, error) {
	if err := r.RestoreCRDs(r.ctx, r.chart, r.values); err != nil {
		return nil, err
	}
	if err := r.loadManifest(); err != nil {
		return nil, err
	}
	missing, live, err := r.Missing(r.ctx, r.manifest, unfinished)
	if err != nil {
		return nil, err
	}
	wanted := r.SetOf(r.manifest)
	live = slices.DeleteFunc(live, func(u *unstructured.Unstructured) bool {
		edited := (r.resumed || r.change.Wait) && r.rules.For(u).Edited(u) != ""
		if edited {
			missing = append(missing, objects.Found{Wanted: wanted[r.ID(u)], Live: u})
		}
		return edited
	})
	if len(missing) > 0 {
		if err := r.mayBegin(); err != nil {
			return nil, err
		}
	}
	applied, err := r.Apply(r.ctx, missing)
	return append(live, applied...), err
}

// awaitReady also makes sure that the objects are still this revision's, if its record is old or one has been changed.
func (r *rollout) awaitReady(live []*unstructured.Unstructured, oldRecord bool) (err error) {
	respecified := false
	if r.change.Wait {
		respecified, err = r.AwaitReady(r.ctx, r.rules.Seen(live))
	}
	if err == nil && (oldRecord || respecified) {
		return r.stillLatest()
	}
	return err
}

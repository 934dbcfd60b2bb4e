package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"strata.dev/strata/internal/objects"
	"strata.dev/strata/internal/render"
	"strata.dev/strata/pkg/health"
)

// hooksOf returns the release's hooks for an event, in the order in which Helm runs them.
func hooksOf(release *releasev1.Release, event releasev1.HookEvent) []*releasev1.Hook {
	hooks := slices.DeleteFunc(slices.Clone(release.Hooks), func(hook *releasev1.Hook) bool { return !slices.Contains(hook.Events, event) })
	slices.SortStableFunc(hooks, func(a, b *releasev1.Hook) int {
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Name, b.Name))
	})
	return hooks
}

// enter begins a step that runs these hooks. A record has room for one run of each, though a hook may serve several events.
func (op *operation) enter(next step, hooks []*releasev1.Hook) {
	op.step = next
	for _, hook := range hooks {
		hook.LastRun = releasev1.HookExecution{}
	}
}

// runsToEnd reports whether the hook does work that is awaited, and must not be repeated.
func runsToEnd(hook *releasev1.Hook) bool { return hook.Kind == "Job" || hook.Kind == "Pod" }

func succeeded(hook *releasev1.Hook) bool { return hook.LastRun.Phase == releasev1.HookPhaseSucceeded }

func failed(hook *releasev1.Hook) bool { return hook.LastRun.Phase == releasev1.HookPhaseFailed }

// hasFailed tells the failure of a Job or a Pod from that of the wait for it.
func hasFailed(err error) bool { return errors.As(err, new(*health.FailedError)) }

func deletedWhen(hook *releasev1.Hook, policy releasev1.HookDeletePolicy) bool {
	return slices.Contains(hook.DeletePolicies, policy) || len(hook.DeletePolicies) == 0 && policy == releasev1.HookBeforeHookCreation
}

// runHooks runs those of the hooks that have yet to succeed, and then deletes what their policies ask to.
// After a timeout it deletes nothing: a Job that still runs needs its service account.
func (op *operation) runHooks(hooks []*releasev1.Hook) error {
	var err error
	if slices.ContainsFunc(hooks, func(hook *releasev1.Hook) bool { return !succeeded(hook) }) {
		for _, hook := range hooks {
			if err = op.runHook(hook); err != nil {
				break
			}
		}
		if err != nil && !hasFailed(err) {
			return err
		}
		// Once a Job is deleted, only the record says how it ended.
		if saveErr := op.save(); saveErr != nil {
			return cmp.Or(err, saveErr)
		}
	}
	return cmp.Or(err, op.deleteHooks(hooks, func(hook *releasev1.Hook) bool {
		return succeeded(hook) && deletedWhen(hook, releasev1.HookSucceeded) || failed(hook) && deletedWhen(hook, releasev1.HookFailed)
	}))
}

func (op *operation) runHook(hook *releasev1.Hook) error {
	if err := op.ctx.Err(); err != nil || succeeded(hook) && runsToEnd(hook) {
		return err
	}
	live, err := op.liveHook(hook)
	running := hook.LastRun.Phase == releasev1.HookPhaseRunning && runsToEnd(hook)
	switch {
	case err != nil:
	// A later hook may need this one's object, which a failure has had deleted.
	case succeeded(hook) && len(live) > 0:
		return nil
	case running && len(live) > 0 && live[0].GetDeletionTimestamp() == nil:
	// A Job with a time to live has gone since it was seen to complete.
	case running && op.becameReady && hook.Kind == "Job":
		live = nil
	default:
		live, err = op.startHook(hook)
	}
	if err != nil {
		return fmt.Errorf("hook %s: %w", hook.Path, err)
	}
	op.becameReady = op.becameReady && !runsToEnd(hook)
	switch err = op.awaitHook(live); {
	case err == nil:
		hook.LastRun.Phase, hook.LastRun.CompletedAt = releasev1.HookPhaseSucceeded, time.Now()
	case hasFailed(err):
		hook.LastRun.Phase, hook.LastRun.CompletedAt = releasev1.HookPhaseFailed, time.Now()
		if op.HookFailed != nil && op.history.takeUp(op.ctx, op.history.latest()) == nil {
			op.HookFailed(runningPods(op.ctx, hook, op.Key.Namespace))
		}
	}
	if err != nil {
		return fmt.Errorf("hook %s: %w", hook.Path, err)
	}
	return nil
}

func (op *operation) awaitHook(live []*unstructured.Unstructured) error {
	return op.Await(op.ctx, func(ctx context.Context) error {
		return health.WaitHooks(ctx, op.Target, live, func(what string) { op.Waiting("hook " + what) })
	})
}

// startHook writes a hook's objects, and returns those to wait for.
func (op *operation) startHook(hook *releasev1.Hook) ([]*unstructured.Unstructured, error) {
	if err := op.history.takeUp(op.ctx, op.history.latest()); err != nil {
		return nil, err
	}
	wanted, err := render.Parse(op.ctx, hook.Manifest)
	if err != nil {
		return nil, err
	}
	if hook.Kind == objects.CRDKind.Kind {
		hook.LastRun = releasev1.HookExecution{StartedAt: time.Now()}
		chosen, _, err := op.ChooseCRDs(op.ctx, wanted, op.history.running != nil)
		if err != nil {
			return nil, err
		}
		return nil, op.WriteCRDs(op.ctx, chosen)
	}
	found, err := op.Claim(op.ctx, wanted, false)
	if err != nil {
		return nil, err
	}
	// A Job that is still there would pass for this run's.
	if old := liveOf(found); len(old) > 0 && (runsToEnd(hook) || deletedWhen(hook, releasev1.HookBeforeHookCreation)) {
		if err := op.DeleteAndWait(op.ctx, old...); err != nil {
			return nil, err
		}
		if found, err = op.Read(op.ctx, wanted); err != nil {
			return nil, err
		}
	}
	hook.LastRun = releasev1.HookExecution{StartedAt: time.Now(), Phase: releasev1.HookPhaseRunning}
	if !runsToEnd(hook) {
		return op.Apply(op.ctx, found)
	}
	// Charts have a dozen hooks, and a record is large. Only of a Job or a Pod does the next attempt need to know.
	if err := op.save(); err != nil {
		return nil, err
	}
	live, err := op.Apply(op.ctx, found)
	if err == nil && len(live) > 0 && hook.Name != live[0].GetName() {
		hook.Name = live[0].GetName() // It was generated.
		err = op.save()
	}
	return live, err
}

// liveHook returns those of the hook's objects that exist, once it has been started.
func (op *operation) liveHook(hook *releasev1.Hook) ([]*unstructured.Unstructured, error) {
	if hook.LastRun.Phase == "" {
		return nil, nil
	}
	if err := op.history.takeUp(op.ctx, op.history.latest()); err != nil {
		return nil, err
	}
	wanted, err := render.Parse(op.ctx, hook.Manifest)
	if err != nil {
		return nil, op.ctx.Err() // One that cannot be read was never applied.
	}
	if len(wanted) == 1 {
		wanted[0].SetName(hook.Name)
	}
	found, err := op.Read(op.ctx, wanted)
	return liveOf(found), err
}

func liveOf(found []objects.Found) (live []*unstructured.Unstructured) {
	for _, f := range found {
		if f.Live != nil {
			live = append(live, f.Live)
		}
	}
	return live
}

// deleteHooks deletes the chosen hooks' objects, last first. As with Helm, a CRD stays.
func (op *operation) deleteHooks(hooks []*releasev1.Hook, chosen func(*releasev1.Hook) bool) error {
	for _, hook := range slices.Backward(hooks) {
		if !chosen(hook) || hook.Kind == objects.CRDKind.Kind {
			continue
		}
		live, err := op.liveHook(hook)
		if err == nil {
			// An object of the manifest may have taken the name since.
			err = op.DeleteAndWait(op.ctx, slices.DeleteFunc(live, func(u *unstructured.Unstructured) bool { return !objects.IsHook(u) })...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// endHooks stops the hooks of a revision that will never finish, and deletes what it would have.
func (op *operation) endHooks(release *releasev1.Release) error {
	return op.deleteHooks(release.Hooks, func(hook *releasev1.Hook) bool {
		return runsToEnd(hook) && !succeeded(hook) || deletedWhen(hook, releasev1.HookSucceeded)
	})
}

// outlastHooks waits until no hook of a revision that cannot be resumed runs any more, however they end.
func (op *operation) outlastHooks(release *releasev1.Release) error {
	for _, hook := range release.Hooks {
		if !runsToEnd(hook) {
			continue
		}
		live, err := op.liveHook(hook)
		if err == nil {
			err = op.awaitHook(live)
		}
		if err != nil && !hasFailed(err) {
			return err
		}
	}
	return nil
}

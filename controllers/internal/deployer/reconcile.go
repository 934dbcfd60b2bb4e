package deployer

import (
	"cmp"
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/controllers/internal/work"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/pkg/inputs"
)

// Reconcile takes one App a step further.
func (d *Deployer) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	t, err := d.track(ctx, request.NamespacedName)
	if t == nil {
		return reconcile.Result{}, err
	}
	var wake time.Time
	err = work.Recover(func() (err error) {
		wake, err = d.step(ctx, t)
		return err
	})
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		err = cmp.Or(d.reload(ctx, t), err)
	}
	if !t.ahead {
		t.app = nil
	}
	switch {
	case errors.Is(err, errChanged):
		d.queue.Add(t.key, urgent)
	case err != nil && !errors.Is(ctx.Err(), context.Canceled):
		return reconcile.Result{}, err
	}
	return d.requeueAt(wake), nil
}

// step gathers, decides and writes. It returns when the next step is due.
func (d *Deployer) step(ctx context.Context, t *tracked) (time.Time, error) {
	var finalizerErr, err error
	if d.LacksFinalizer(t.app) {
		finalizerErr = d.addFinalizer(ctx, t)
	}
	facts, set := d.gather(ctx, t)
	facts.FinalizerRefusal = cmp.Or(refusalIn(finalizerErr), t.removalRefusal)
	now := d.Clock.Now()

	t.state = t.state.Update(facts, now)
	t.dropEnded(facts)
	status, changed := t.state.Status(facts, now)
	if changed {
		err = d.writeStatus(ctx, t, status)
	}
	if err == nil {
		d.emit(ctx, t.app, t.state.Events(&facts.App.Status, status))
		t.state, facts.App = t.state.Reported(), t.app
	} else if refusalIn(err) != "" {
		d.warn(ctx, t.app, refusalIn(finalizerErr), refusalIn(err))
	}

	// Even if the status could not be written, an operation that is no longer wanted must stop.
	var plan delivery.Plan
	t.state, plan = t.state.Next(facts, now)
	d.startAndStop(t, plan, set)
	switch {
	case err != nil:
	case plan.Finish != nil:
		err = d.finish(ctx, t, plan.Finish)
	case plan.Keep != nil:
		// A stale status may not show that one of the other snapshots has been admitted.
		err = d.resolver.Prune(ctx, &t.resolver, t.app, *plan.Keep, func() error { return d.reload(ctx, t) })
	default:
		err = facts.AbandonErr
	}
	return plan.Wake, cmp.Or(finalizerErr, err)
}

func (d *Deployer) gather(ctx context.Context, t *tracked) (*delivery.Facts, inputs.Set) {
	set := inputs.Of(t.app, d.Trust, d.Inputs)
	facts := &delivery.Facts{
		Settings: d.Settings, App: t.app, Inputs: set.Digest, Recheck: t.recheck.Swap(false),
		Operation: t.operation.Value(), Findings: t.inspection.Value(), Expected: t.expected.Value(), Diagnosis: t.diagnosis.Value(),
		Drift: t.drift.Value(),
	}
	if set.KubeConfig != nil {
		facts.KubeConfig = set.KubeConfig.Version.ResourceVersion
	}
	if t.monitor != nil {
		facts.Health = new(t.monitor.Value())
	}
	if facts.MayNeedToAbandon() {
		facts.AbandonCause, facts.AbandonErr = d.causeToAbandon(ctx, t.app)
	}
	return facts, set
}

// startAndStop carries out the part of a plan that runs beside the reconciler.
func (d *Deployer) startAndStop(t *tracked, plan delivery.Plan, set inputs.Set) {
	app := t.app
	enqueue := func(priority int) func() { return func() { d.queue.Add(t.key, priority) } }
	if plan.CancelInspection {
		t.inspection.Cancel()
	}
	if plan.CancelOperation {
		t.operation.Cancel()
	}
	if plan.StopDrift {
		t.drift.Cancel()
	}
	if plan.StopSuspending {
		t.suspension.Cancel()
	}
	if plan.StopMonitor {
		t.stopMonitor()
	}
	if plan.Operate.Action != delivery.None {
		t.operation = work.Go(d.group, delivery.Operation{}, enqueue(urgent), func(ctx context.Context, job *work.Job[delivery.Operation]) {
			d.operations.Run(ctx, job, app, plan)
		})
	}
	if plan.Inspect != nil {
		t.inspection = work.Go(d.group, nil, enqueue(ordinary), func(ctx context.Context, job *work.Job[*delivery.Findings]) {
			found := d.inspect(ctx, &t.resolver, app, set, plan.Inspect)
			job.Publish(func(f **delivery.Findings) { *f = found })
		})
	}
	if plan.Monitor {
		t.monitor = d.monitors.Start(d.group, app, plan.Running, enqueue(urgent))
	} else if t.monitor != nil {
		t.monitor.Update(app, plan.Reread)
	}
	if plan.StopExpecting {
		t.expected.Cancel()
		t.expected = nil
	}
	if plan.Expect {
		t.expected = d.monitors.Expect(d.group, app, enqueue(urgent))
	}
	if plan.CheckDrift {
		t.drift = work.Go(d.group, nil, enqueue(ordinary), func(ctx context.Context, job *work.Job[*delivery.DriftReport]) {
			report := d.operations.CheckDrift(ctx, app)
			job.Publish(func(r **delivery.DriftReport) { *r = report })
		})
	}
	if plan.Suspend {
		t.suspension = work.Go(d.group, struct{}{}, nil, func(ctx context.Context, _ *work.Job[struct{}]) { d.operations.Suspend(ctx, app) })
	}
	if plan.StopDiagnosis {
		t.diagnosis.Cancel()
		t.diagnosis = nil
	}
	if plan.Diagnose {
		t.diagnosis = work.Go(d.group, app.Status.Delivery.Diagnosis, enqueue(ordinary), func(ctx context.Context, job *work.Job[appv1.Diagnosis]) {
			d.pods.Run(ctx, job, app)
		})
	}
}

package operations

import (
	"cmp"
	"context"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/pkg/backend"
)

// prepareRollback keeps what the attempt is about to replace and a rollback needs: the values of the last good revision,
// and what the Pods of the failed one say.
func (a *attempt) prepareRollback(ctx context.Context) error {
	s := &a.app.Status
	if s.RolledBack != nil && !s.RolledBack.Diagnosis.IsFault() && !a.retry {
		found := a.Diagnose(ctx, a.app, s.RolledBack.Revision)
		a.job.Publish(func(op *delivery.Operation) { op.RolledBack = found })
	}
	if s.LastGood == nil || s.LastGood.Revision != member.WithoutPrefix(s.DeployedRevision) {
		return nil
	}
	reading, done := a.Reads.With(ctx, a.Turn(a.app))
	defer done()
	return a.Revisions.Freeze(reading, a.app, a.release.Key, func() (*backend.Running, error) {
		seen, err := a.backend.Observe(reading, a.release)
		return seen.Running, err
	})
}

// withRollbackTimeout returns the App as the backends must see it. To them a rollback is an upgrade.
func withRollbackTimeout(app *appv1.App) *appv1.App {
	if app.Status.RolledBack == nil {
		return app
	}
	copied := *app
	copied.Spec.Upgrade.Timeout = cmp.Or(app.Spec.Rollback.Timeout, app.Spec.Upgrade.Timeout)
	return &copied
}

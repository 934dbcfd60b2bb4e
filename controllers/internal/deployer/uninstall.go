package deployer

import (
	"context"
	"errors"

	"strata.dev/strata/pkg/backend"
)

func (t *attempt) uninstall(ctx context.Context) error {
	s := &t.app.Status
	if !mayHaveRelease(s) && s.Delivery.Installation != "" {
		return declineUnless(t.begin(ctx))
	}
	err := t.connect(ctx)
	if err == nil {
		if err := t.begin(ctx); err != nil {
			return err
		}
		// The status can be lost or forged. Only the mark on the release says whose it is.
		t.outcome.seen, err = t.backend.Observe(ctx, t.release)
	}
	switch {
	case err != nil && (mayHaveRelease(s) || ctx.Err() != nil):
		return err
	case err != nil:
		// The App never reached its cluster, and must not hang on it now.
		return errDeclined
	case t.outcome.seen.Owner != t.release.Owner():
		return declineUnless(t.backend.Abandon(ctx, t.release))
	}
	if cause, err := t.actor.terminating(ctx, t.app); err != nil {
		return err
	} else if cause != "" {
		return errCalledOff
	}
	return t.backend.Uninstall(ctx, t.release)
}

func declineUnless(err error) error {
	if err != nil {
		return err
	}
	return errDeclined
}

// abandon is a way out of a deletion that hangs, so nothing about the target cluster can make it fail.
func (t *attempt) abandon(ctx context.Context) error {
	s := &t.app.Status
	if !mayHaveRelease(s) && s.Delivery.Installation != "" {
		return declineUnless(t.begin(ctx))
	}
	// Without a connection the release has no Target, which the backend allows for.
	_ = t.connect(ctx)
	if err := t.begin(ctx); err != nil {
		return err
	}
	err := t.backend.Abandon(ctx, t.release)
	if err != nil && t.release.Target != nil && ctx.Err() == nil {
		t.release.Target = nil
		err = t.backend.Abandon(ctx, t.release)
	}
	if errors.Is(err, backend.ErrUnavailable) {
		return nil
	}
	return err
}

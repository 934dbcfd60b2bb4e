package flux

import (
	"context"
	"fmt"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// awaitChart returns when source-controller has the chart, which it usually has since Prepare.
//
// The HelmRelease must not be written before. The chart's arrival would reconcile it a second time, and with
// CancelHealthCheckOnNewRevision that can abort the install, which Flux then finishes without its install hooks.
func (a *attempt) awaitChart(ctx context.Context, changed <-chan struct{}) error {
	deadline := time.After(a.sourceTimeout())
	for {
		p, err := a.fetchChart(ctx)
		switch {
		case err != nil:
			return err
		case p.phase == done:
			return nil
		case p.phase == failed:
			return fmt.Errorf("source-controller cannot fetch the chart from %s: %s", a.change.Repository.URL, p.message)
		}
		a.release.Waiting(fmt.Sprintf("%s: %s", a.source.id(), p.message))
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-deadline:
			return fmt.Errorf("%s: %s after %s: is it running, and serving this shard?", a.source.id(), p.message, a.sourceTimeout())
		case <-changed:
		}
		if err := a.backend.available(ctx); err != nil {
			return err
		}
	}
}

// sourceTimeout bounds the wait for a chart. A short timeout is meant for workloads, not for Flux's queues.
func (a *attempt) sourceTimeout() time.Duration { return max(timeoutOf(a.release.App), time.Minute) }

// fetchChart says how far source-controller has got. It believes a failure only when it has had the index, and then
// the chart, fetched afresh: Flux does not know a version that is newer than its copy of the index.
func (a *attempt) fetchChart(ctx context.Context) (progress, error) {
	b := a.backend
	if !b.cached(a.source) {
		return progress{working, "source-controller has not taken it up yet"}, b.ensureSource(ctx, a.source)
	}
	if a.source.artifact != nil {
		return progress{phase: done}, nil
	}
	repository := b.repositories.Get(client.ObjectKeyFromObject(a.source.repository))
	chart := b.charts.Get(client.ObjectKeyFromObject(a.source.chart))
	if repository == nil || chart == nil || repository.DeletionTimestamp != nil || chart.DeletionTimestamp != nil {
		return progress{working, "source-controller has not taken it up yet"}, nil
	}
	p, indexFailure := chartProgress(chart), repositoryFailure(repository)
	if p.phase == done || p.phase == working && indexFailure == "" {
		return p, nil
	}

	// The HelmRepository of a registry has no index, and is never reconciled.
	if repository.Spec.Type != sourcev1.HelmRepositoryTypeOCI {
		handled := repository.Status.LastHandledReconcileAt
		if err := a.refreshIndex.ask(ctx, b.client, repository, handled); err != nil || a.refreshIndex.pending(handled) {
			return progress{working, "source-controller has not refreshed the index yet"}, err
		}
		if indexFailure != "" {
			return progress{failed, indexFailure}, nil
		}
	}
	handled := chart.Status.LastHandledReconcileAt
	if err := a.refetchChart.ask(ctx, b.client, chart, handled); err != nil || a.refetchChart.pending(handled) {
		return progress{working, "source-controller has not fetched the chart yet"}, err
	}
	return p, nil
}

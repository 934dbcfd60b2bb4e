package controllers

import (
	"context"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/controllers/internal/appsets"
	"strata.dev/strata/controllers/internal/scheduling"
)

// newScheduler returns the scheduler, with the controller of AppSets under the same lease.
func (p *process) newScheduler(ctx context.Context) (manager.Runnable, error) {
	selector, _, err := p.options.selectors()
	if err != nil {
		return nil, err
	}
	store, err := appsets.NewStore(ctx, p.manager, p.options.namespaces(), selector)
	if err != nil {
		return nil, err
	}
	appSets, err := appsets.NewController(ctx, p.manager, store, p.options.Settle, p.recorder(Scheduler))
	if err != nil {
		return nil, err
	}
	scheduler, err := scheduling.New(ctx, p.manager, scheduling.Options{
		Settings: priorityv1.Settings{
			Namespace:         p.options.Namespace,
			TrustedNamespaces: p.options.TrustedNamespaces,
			AppSelector:       p.options.AppSelector,
			WatchNamespaces:   p.options.namespaces(),
			OrderHelmReleases: p.options.OrderHelmReleases,
			LeaderElect:       p.options.LeaderElect,
			Settle:            metav1.Duration{Duration: p.options.Settle},
			StallAfter:        metav1.Duration{Duration: p.options.StallAfter},
		},
		Inputs:       p.inputs,
		AppSets:      store,
		HelmReleases: p.helmReleases,
		Ordered:      p.ordered,
		Event:        p.recorder(Scheduler),
	})
	if err != nil {
		return nil, err
	}
	return manager.RunnableFunc(func(ctx context.Context) error {
		err := store.Watch(ctx)
		if err == nil {
			group, groupCtx := errgroup.WithContext(ctx)
			group.Go(func() error { return appSets.Start(groupCtx) })
			group.Go(func() error { return scheduler.Start(groupCtx) })
			err = group.Wait()
		}
		if ctx.Err() != nil {
			return nil // Being asked to stop is no failure.
		}
		return err
	}), nil
}

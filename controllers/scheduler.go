package controllers

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/controllers/internal/scheduling"
)

func (p *process) newScheduler(ctx context.Context) (manager.Runnable, error) {
	return scheduling.New(ctx, p.manager, scheduling.Options{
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
		HelmReleases: p.helmReleases,
		Ordered:      p.ordered,
		Event:        p.recorder(Scheduler),
	})
}

package controllers

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"
)

func (p *process) newScheduler(context.Context) (manager.Runnable, error) {
	// scheduling.New goes here. At hand: p.manager, p.inputs, p.recorder(Scheduler), p.options (.trust(), .namespaces()).
	return manager.RunnableFunc(func(ctx context.Context) error { <-ctx.Done(); return nil }), nil
}

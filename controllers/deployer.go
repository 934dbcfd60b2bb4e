package controllers

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"
)

func (p *process) newDeployer(context.Context) (manager.Runnable, error) {
	return manager.RunnableFunc(func(ctx context.Context) error { <-ctx.Done(); return nil }), nil
}

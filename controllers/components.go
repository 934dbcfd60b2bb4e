package controllers

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// addComponents adds the chosen components to the manager. A component that loses its lease says so on lost.
func (p *process) addComponents(ctx context.Context, lost chan<- error) error {
	for component, build := range map[Component]func(context.Context) (manager.Runnable, error){
		Scheduler: p.newScheduler,
		Deployer:  p.newDeployer,
	} {
		if !p.options.runs(component) {
			continue
		}
		runnable, err := build(ctx)
		if err == nil && p.options.LeaderElect {
			runnable, err = p.withLease(component, runnable, lost)
		}
		if err == nil {
			// The wrapper hides any interface that would make the manager start it before the caches.
			err = p.manager.Add(manager.RunnableFunc(runnable.Start))
		}
		if err != nil {
			return fmt.Errorf("setting up the %s: %w", component, err)
		}
	}
	return nil
}

package controllers

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// addComponents adds the chosen components to the manager.
func (p *process) addComponents(ctx context.Context, leases *election) error {
	for component, build := range map[Component]func(context.Context) (manager.Runnable, error){
		Scheduler: p.newScheduler,
		Deployer:  p.newDeployer,
	} {
		if !p.options.runs(component) {
			continue
		}
		runnable, err := build(ctx)
		if err == nil && p.options.LeaderElect {
			runnable, err = leases.elected(component, runnable)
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

package sources

import (
	"context"
	"fmt"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/inputs"
)

// Subscribe calls changed with each App whose inputs may have changed, after the Cache shows the change.
// What the Cache holds already is not announced, so subscribe before reading. changed must not block.
func (c *Cache) Subscribe(ctx context.Context, changed func(app *appv1.App)) error {
	for kind, informer := range c.informers {
		announce := func(object any) {
			if err := c.announce(ctx, kind, object, changed); err != nil && ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "Cannot tell which Apps an input belongs to", "kind", kind)
			}
		}
		if _, err := informer.AddEventHandler(toolscache.ResourceEventHandlerDetailedFuncs{
			AddFunc: func(object any, initial bool) {
				if !initial {
					announce(object)
				}
			},
			UpdateFunc: func(before, after any) {
				// A resync hands over the very same object.
				if before != after {
					announce(after)
				}
			},
			DeleteFunc: announce,
		}); err != nil {
			return fmt.Errorf("watching %ss: %w", kind, err)
		}
	}
	return nil
}

func (c *Cache) announce(ctx context.Context, kind inputs.Kind, object any, changed func(*appv1.App)) error {
	name, err := toolscache.DeletionHandlingObjectToName(object)
	if err != nil {
		return err
	}
	apps, err := c.Affected(ctx, inputs.Key{Kind: kind, Namespace: name.Namespace, Name: name.Name})
	for _, app := range apps {
		changed(app)
	}
	return err
}

package watches

import (
	"context"
	"fmt"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Handler passes an informer's events to changed: before is nil for a new object, and after for a deleted one.
func Handler[T any](changed func(before, after T)) toolscache.ResourceEventHandler {
	pass := func(before, after any) {
		if last, ok := before.(toolscache.DeletedFinalStateUnknown); ok {
			before = last.Obj
		}
		old, _ := before.(T)
		current, _ := after.(T)
		changed(old, current)
	}
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(after any) { pass(nil, after) }, UpdateFunc: pass, DeleteFunc: func(before any) { pass(before, nil) },
	}
}

// Follow adds a Handler for a kind to a running cache, and returns once it has been given all objects that exist.
func Follow[T client.Object](ctx context.Context, from cache.Informers, kind T, changed func(before, after T)) error {
	informer, err := from.GetInformer(ctx, kind)
	if err != nil {
		return fmt.Errorf("watching %T: %w", kind, err)
	}
	registration, err := informer.AddEventHandler(Handler(changed))
	if err == nil && !toolscache.WaitFor(ctx, "", registration.HasSyncedChecker()) {
		err = ctx.Err()
	}
	return err
}

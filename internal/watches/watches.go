// Package watches runs one watch at a time, for callers that must know when it ends and why.
//
// Prefer an informer where it is enough to catch up eventually. client-go's RetryWatcher, and the Reflector inside an
// informer, reopen a failed watch without telling their caller, so an outage looks like objects that do not change.
package watches

import (
	"cmp"
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
)

// Until opens a watch and passes its events to handle, until that is done or fails. An error event is returned
// as an error. A watch that just ends returns nil, but client-go reports a broken connection in the same way.
func Until[T runtime.Object](ctx context.Context, open toolscache.WatchFuncWithContext, options metav1.ListOptions,
	handle func(watch.EventType, T) (done bool, err error),
) error {
	watcher, err := open(ctx, options)
	if err != nil {
		return err
	}
	_, err = watchtools.UntilWithoutRetry(ctx, watcher, func(event watch.Event) (bool, error) {
		object, ok := event.Object.(T)
		if event.Type == watch.Error || !ok {
			return false, apierrors.FromObject(event.Object)
		}
		return handle(event.Type, object)
	})
	if errors.Is(err, watchtools.ErrWatchClosed) {
		err = nil
	}
	return cmp.Or(ctx.Err(), err)
}

// Expired reports whether a watch began at a resource version that the server no longer has. A list gives a new one.
func Expired(err error) bool { return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) }

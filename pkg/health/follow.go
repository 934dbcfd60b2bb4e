package health

import (
	"context"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"strata.dev/strata/internal/times"
	"strata.dev/strata/internal/watches"
	"strata.dev/strata/pkg/target"
)

const (
	minReconnect = 100 * time.Millisecond
	maxReconnect = 5 * time.Second
)

// tracker holds the latest result of checking one object.
type tracker struct {
	Object
	check  checker
	result result
	// resourceVersion is where a watch can resume. It is empty while the object must be read anew.
	resourceVersion string
	// generation is that of the last state.
	generation int64
}

func (t *tracker) observe(u *unstructured.Unstructured) {
	if !t.result.final {
		t.result = t.check(u)
	}
	if u != nil {
		t.generation = u.GetGeneration()
	}
}

// startFrom takes in a state that was read or written, from which a watch can go on.
func (t *tracker) startFrom(u *unstructured.Unstructured) {
	if t.observe(u); u != nil {
		t.resourceVersion = u.GetResourceVersion()
	} else {
		t.resourceVersion = ""
	}
}

func (t *tracker) pending() bool { return t.result.problem != "" }

// update is the result of the tracker at an index, and the error that keeps it from being up to date.
type update struct {
	index  int
	result result
	err    error
}

func resourceOf(ctx context.Context, c *target.Client, o Object) (dynamic.ResourceInterface, error) {
	mapping, err := c.Mapping(ctx, o.GVK)
	if meta.IsNoMatchError(err) {
		// A stored manifest may name a version that the cluster has dropped since.
		mapping, err = c.Mapping(ctx, o.GVK.GroupKind().WithVersion(""))
	}
	if err != nil {
		return nil, err
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		return c.Dynamic().Resource(mapping.Resource), nil
	}
	return c.Dynamic().Resource(mapping.Resource).Namespace(o.Namespace), nil
}

// Get reads an object. It returns nil if the object, or its kind, does not exist.
func Get(ctx context.Context, c *target.Client, o Object) (*unstructured.Unstructured, error) {
	resource, err := resourceOf(ctx, c, o)
	var u *unstructured.Unstructured
	if err == nil {
		u, err = resource.Get(ctx, o.Name, metav1.GetOptions{})
	}
	switch {
	case apierrors.IsNotFound(err), meta.IsNoMatchError(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", o, err)
	}
	return u, nil
}

// follow reports the tracker's results and the errors in getting them, until one is final or the context ends.
//
// An informer or a RetryWatcher would retry in silence, which would look like health. An informer would also list
// first, a request more per object and hand-off, where this watches from the version that a write returned.
func (t *tracker) follow(ctx context.Context, c *target.Client, report func(result, error)) {
	if t.result.final {
		report(t.result, nil)
		return
	}
	delay := minReconnect
	for {
		began := time.Now()
		err := t.followOnce(ctx, c, report)
		if t.result.final || ctx.Err() != nil {
			return
		}
		// Read the object anew however the watch ended: a restarted server may not know the version any more.
		t.resourceVersion = ""
		failed := err != nil && !watches.Expired(err)
		if failed {
			report(t.result, fmt.Errorf("watching %s: %w", t.Object, err))
		}
		if time.Since(began) > maxReconnect {
			delay = minReconnect
		}
		if (failed || delay > minReconnect) && !times.Sleep(ctx, wait.Jitter(delay, 0.5)) {
			return
		}
		delay = min(2*delay, maxReconnect)
	}
}

func (t *tracker) followOnce(ctx context.Context, c *target.Client, report func(result, error)) error {
	options := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", t.Name).String()}
	resource, err := resourceOf(ctx, c, t.Object)
	if err == nil && t.resourceVersion == "" {
		if err = t.list(ctx, resource, options); err == nil {
			report(t.result, nil)
		}
	}
	if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
		t.observe(nil) // The object went with its kind.
		report(t.result, nil)
		return nil
	}
	if err != nil || t.result.final || t.result.poll {
		return err
	}

	options.ResourceVersion = t.resourceVersion
	return watches.Until(ctx, resource.Watch, options, func(event watch.EventType, u *unstructured.Unstructured) (bool, error) {
		before := t.result
		t.startFrom(u) // A deletion carries the last state, which tells a finished Job from an aborted one.
		if event == watch.Deleted {
			t.observe(nil)
		}
		if t.result != before {
			report(t.result, nil)
		}
		return t.result.final || t.result.poll, nil
	})
}

// list reads the object as a list of one, which unlike a get yields a version to watch from.
func (t *tracker) list(ctx context.Context, resource dynamic.ResourceInterface, options metav1.ListOptions) error {
	list, err := resource.List(ctx, options)
	if err != nil {
		return err
	}
	t.resourceVersion = list.GetResourceVersion()
	if len(list.Items) == 0 {
		t.observe(nil)
	} else {
		t.observe(&list.Items[0])
	}
	return nil
}

// followAll follows the trackers until the context ends or stop is called. They belong to their goroutines until
// stop has returned.
func followAll(ctx context.Context, c *target.Client, trackers []*tracker) (_ <-chan update, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var following sync.WaitGroup
	updates := make(chan update)
	for i, t := range trackers {
		following.Go(func() {
			t.follow(ctx, c, func(r result, err error) {
				select {
				case updates <- update{index: i, result: r, err: err}:
				case <-ctx.Done():
				}
			})
		})
	}
	return updates, func() {
		cancel()
		following.Wait()
	}
}

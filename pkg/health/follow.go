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

	"strata.dev/strata/internal/watches"
	"strata.dev/strata/pkg/target"
)

const (
	minReconnect = 100 * time.Millisecond
	maxReconnect = 5 * time.Second
)

// subject is an object under a judge.
type subject struct {
	Object
	judge   judge
	verdict verdict
	// resourceVersion is where a watch can resume. It is empty while the object must be read anew.
	resourceVersion string
}

func (s *subject) see(u *unstructured.Unstructured) {
	if !s.verdict.final {
		s.verdict = s.judge(u)
	}
}

// update is news of the subject at an index: its verdict, and the error that keeps that from being up to date.
type update struct {
	index   int
	verdict verdict
	err     error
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

// follow reports the subject's verdicts and the errors in getting them, until one is final or the context ends.
//
// An informer or a RetryWatcher would retry in silence, which would pass for health. An informer would also list
// first, a request more per object and hand-off, where this watches from the version that a write returned.
func (s *subject) follow(ctx context.Context, c *target.Client, report func(verdict, error)) {
	if s.verdict.final {
		report(s.verdict, nil)
		return
	}
	delay := minReconnect
	for {
		began := time.Now()
		err := s.followOnce(ctx, c, report)
		if s.verdict.final || ctx.Err() != nil {
			return
		}
		// However the watch ended, a gap may follow it, and a restarted server may not know its version any more.
		s.resourceVersion = ""
		failed := err != nil && !watches.Expired(err)
		if failed {
			report(s.verdict, fmt.Errorf("watching %s: %w", s.Object, err))
		}
		if time.Since(began) > maxReconnect {
			delay = minReconnect
		}
		if (failed || delay > minReconnect) && !watches.Pause(ctx, wait.Jitter(delay, 0.5)) {
			return
		}
		delay = min(2*delay, maxReconnect)
	}
}

func (s *subject) followOnce(ctx context.Context, c *target.Client, report func(verdict, error)) error {
	options := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", s.Name).String()}
	resource, err := resourceOf(ctx, c, s.Object)
	if err == nil && s.resourceVersion == "" {
		if err = s.list(ctx, resource, options); err == nil {
			report(s.verdict, nil)
		}
	}
	if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
		s.see(nil) // The object went with its kind.
		report(s.verdict, nil)
		return nil
	}
	if err != nil || s.verdict.final {
		return err
	}

	options.ResourceVersion = s.resourceVersion
	return watches.Until(ctx, resource.Watch, options, func(event watch.EventType, u *unstructured.Unstructured) (bool, error) {
		before := s.verdict
		s.see(u) // A deletion carries the last state, which tells a finished Job from an aborted one.
		if event == watch.Deleted {
			s.see(nil)
		}
		if s.verdict != before {
			report(s.verdict, nil)
		}
		return s.verdict.final, nil
	})
}

// list reads the object as a list of one, which unlike a get yields a version to watch from.
func (s *subject) list(ctx context.Context, resource dynamic.ResourceInterface, options metav1.ListOptions) error {
	list, err := resource.List(ctx, options)
	if err != nil {
		return err
	}
	s.resourceVersion = list.GetResourceVersion()
	if len(list.Items) == 0 {
		s.see(nil)
	} else {
		s.see(&list.Items[0])
	}
	return nil
}

// followAll follows the subjects until the context ends or stop is called. They belong to their goroutines until
// stop has returned.
func followAll(ctx context.Context, c *target.Client, subjects []*subject) (_ <-chan update, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var following sync.WaitGroup
	updates := make(chan update)
	for i, s := range subjects {
		following.Go(func() {
			s.follow(ctx, c, func(v verdict, err error) {
				select {
				case updates <- update{index: i, verdict: v, err: err}:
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

package live

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"strata.dev/strata/internal/kube"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/internal/watches"
)

const (
	// watchSeconds bounds how long a reader whose rights are withdrawn goes on seeing changes: the API server
	// authorises a watch only when it starts.
	watchSeconds = 60
	// requestTimeout ends a request to a server that has fallen silent.
	requestTimeout = (watchSeconds + 15) * time.Second
	// retryAfter follows an error, and deniedRetryAfter a kind that is hidden or not served.
	retryAfter       = time.Second
	deniedRetryAfter = 10 * time.Second
)

// requirement says whether a view works without a kind.
type requirement int

const (
	required requirement = iota
	mayBeHidden
	// mayBeAbsent is mayBeHidden for a kind whose CRD need not be installed.
	mayBeAbsent
)

type source struct {
	feed                        *Feed
	client                      rest.Interface
	resource, plural, namespace string
	requirement                 requirement
}

// store holds the objects of one kind. It is not an informer, because a view must say when it is out of date, and must
// drop its objects when the reader's rights are withdrawn. An informer hides watch errors and keeps its objects.
type store[T client.Object] struct {
	source
	trim func(T)
	// version is where the next watch starts. It is empty if the kind must be listed first.
	version string

	objects map[types.NamespacedName]T
	hidden  bool
	err     error
}

func (s *store[T]) all() []T { return slices.Collect(maps.Values(s.objects)) }

func (s *store[T]) request(options *metav1.ListOptions) *rest.Request {
	return s.client.Get().NamespaceIfScoped(s.namespace, s.namespace != "").Resource(s.resource).VersionedParams(options, metav1.ParameterCodec)
}

func (s *store[T]) list(ctx context.Context) error {
	objects := map[types.NamespacedName]T{}
	version := ""
	err := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		page, err := s.request(&options).Do(ctx).Get()
		if err == nil {
			version, err = meta.NewAccessor().ResourceVersion(page)
		}
		return page, err
	}).EachListItemWithAlloc(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		if object, ok := item.(T); ok {
			objects[client.ObjectKeyFromObject(object)] = s.strip(object)
		}
		return nil
	})
	if err != nil {
		return s.fail("list", err)
	}
	s.version = version
	s.feed.update(func() { s.objects, s.hidden, s.err = objects, false, nil })
	return nil
}

// fail records an error, and returns it unless the view can do without the kind.
func (s *store[T]) fail(verb string, err error) error {
	s.version = ""
	hidden, absent := apierrors.IsForbidden(err), apierrors.IsNotFound(err)
	switch {
	case hidden && s.requirement != required, absent && s.requirement == mayBeAbsent:
		err = nil
	case absent:
		err = fmt.Errorf("this cluster does not serve %s: install Strata's CRDs, or check --context", s.plural)
	default:
		err = fmt.Errorf("%s %s: %w", verb, s.plural, err)
	}
	s.feed.update(func() {
		if s.hidden, s.err = hidden, err; err == nil || Denied(err) {
			s.objects = nil
		}
	})
	return err
}

func (s *store[T]) follow(ctx context.Context) {
	for {
		pause := retryAfter
		if s.version != "" {
			began := time.Now()
			if err := s.watch(ctx); watches.Expired(err) {
				s.version = ""
			} else if err != nil && ctx.Err() == nil {
				_ = s.fail("watch", err) // Objects reports it.
			}
			pause -= time.Since(began)
		} else if s.err == nil || Denied(s.err) {
			pause = deniedRetryAfter
		}
		if !times.Sleep(ctx, pause) {
			return
		}
		if s.version == "" {
			_ = s.list(ctx) // Objects reports it.
		}
	}
}

func (s *store[T]) watch(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	began := time.Now()
	open := func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		return s.request(&options).Watch(ctx)
	}
	options := metav1.ListOptions{Watch: true, ResourceVersion: s.version, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(watchSeconds))}
	err := watches.Until(ctx, open, options, func(event watch.EventType, object T) (bool, error) {
		s.version = object.GetResourceVersion()
		switch key := client.ObjectKeyFromObject(object); event {
		case watch.Added, watch.Modified:
			s.feed.update(func() { s.objects[key] = s.strip(object) })
		case watch.Deleted:
			s.feed.update(func() { delete(s.objects, key) })
		case watch.Bookmark, watch.Error:
		}
		return false, nil
	})
	// client-go reports a broken connection as a watch that ended at once. A list tells the two apart.
	if time.Since(began) < retryAfter {
		s.version = ""
	}
	return err
}

func (s *store[T]) strip(object T) T {
	kube.Strip(object)
	if s.trim != nil {
		s.trim(object)
	}
	return object
}

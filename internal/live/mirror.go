package live

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"strata.dev/strata/internal/watches"
)

const (
	// watchSeconds bounds how long a reader whose rights are withdrawn goes on seeing changes: the API server
	// authorises a watch only when it starts.
	watchSeconds = 60
	// requestTimeout ends a request to a server that has fallen silent.
	requestTimeout = (watchSeconds + 15) * time.Second
	// retryAfter follows an error, and askAgainAfter a kind that is hidden or not served.
	retryAfter    = time.Second
	askAgainAfter = 10 * time.Second
)

// need says which refusals a view can do with.
type need int

const (
	required need = iota
	mayBeHidden
	// mayBeAbsent may also have no CRD.
	mayBeAbsent
)

type source struct {
	feed                        *Feed
	client                      rest.Interface
	resource, plural, namespace string
	need                        need
}

// mirror holds the objects of one kind. It is no informer, because a view must say when it is out of date, and must
// drop its objects when the reader's rights are withdrawn. An informer hides watch errors and keeps its objects.
type mirror[T client.Object] struct {
	source
	trim func(T)
	// version is where the next watch starts. It is empty if the kind must be listed first.
	version string

	objects map[types.NamespacedName]T
	hidden  bool
	err     error
}

func (m *mirror[T]) all() []T { return slices.Collect(maps.Values(m.objects)) }

func (m *mirror[T]) request(options *metav1.ListOptions) *rest.Request {
	return m.client.Get().NamespaceIfScoped(m.namespace, m.namespace != "").Resource(m.resource).VersionedParams(options, metav1.ParameterCodec)
}

func (m *mirror[T]) list(ctx context.Context) error {
	objects := map[types.NamespacedName]T{}
	version := ""
	err := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		page, err := m.request(&options).Do(ctx).Get()
		if err == nil {
			version, err = meta.NewAccessor().ResourceVersion(page)
		}
		return page, err
	}).EachListItemWithAlloc(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		if object, ok := item.(T); ok {
			objects[client.ObjectKeyFromObject(object)] = m.slim(object)
		}
		return nil
	})
	if err != nil {
		return m.fail("list", err)
	}
	m.version = version
	m.feed.update(func() { m.objects, m.hidden, m.err = objects, false, nil })
	return nil
}

// fail records an error, and returns it unless the view can do without the kind.
func (m *mirror[T]) fail(verb string, err error) error {
	m.version = ""
	hidden, absent := apierrors.IsForbidden(err), apierrors.IsNotFound(err)
	switch {
	case hidden && m.need != required, absent && m.need == mayBeAbsent:
		err = nil
	case absent:
		err = fmt.Errorf("this cluster does not serve %s: install Strata's CRDs, or check --context", m.plural)
	default:
		err = fmt.Errorf("%s %s: %w", verb, m.plural, err)
	}
	m.feed.update(func() {
		if m.hidden, m.err = hidden, err; err == nil || Denied(err) {
			m.objects = nil
		}
	})
	return err
}

func (m *mirror[T]) follow(ctx context.Context) {
	for {
		pause := retryAfter
		if m.version != "" {
			began := time.Now()
			if err := m.watch(ctx); watches.Expired(err) {
				m.version = ""
			} else if err != nil && ctx.Err() == nil {
				_ = m.fail("watch", err) // Objects reports it.
			}
			pause -= time.Since(began)
		} else if m.err == nil || Denied(m.err) {
			pause = askAgainAfter
		}
		if !watches.Pause(ctx, pause) {
			return
		}
		if m.version == "" {
			_ = m.list(ctx) // Objects reports it.
		}
	}
}

func (m *mirror[T]) watch(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	began := time.Now()
	open := func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		return m.request(&options).Watch(ctx)
	}
	options := metav1.ListOptions{Watch: true, ResourceVersion: m.version, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(watchSeconds))}
	err := watches.Until(ctx, open, options, func(event watch.EventType, object T) (bool, error) {
		m.version = object.GetResourceVersion()
		switch key := client.ObjectKeyFromObject(object); event {
		case watch.Added, watch.Modified:
			m.feed.update(func() { m.objects[key] = m.slim(object) })
		case watch.Deleted:
			m.feed.update(func() { delete(m.objects, key) })
		case watch.Bookmark, watch.Error:
		}
		return false, nil
	})
	// client-go reports a broken connection as a watch that ended at once. A list tells the two apart.
	if time.Since(began) < retryAfter {
		m.version = ""
	}
	return err
}

func (m *mirror[T]) slim(object T) T {
	object.SetManagedFields(nil)
	delete(object.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	if m.trim != nil {
		m.trim(object)
	}
	return object
}

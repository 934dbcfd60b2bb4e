package monitor

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"strata.dev/strata/controllers/internal/work"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/internal/watches"
	"strata.dev/strata/pkg/target"
)

const (
	minReconnect = 100 * time.Millisecond
	maxReconnect = 5 * time.Second
	// Rights are rarely granted soon.
	maxForbidden = time.Minute
)

// scope is what one watch covers.
type scope struct {
	resource  schema.GroupVersionResource
	namespace string
	// records narrows Secrets to the metadata of Helm's records, which then go by their release's name.
	records bool
}

// streams shares one watch among all who follow objects of one scope with the same credentials. It stores no object.
//
// An informer would hold every object of the scope, and would reconnect in silence, which looks like health.
type streams struct {
	mu   sync.Mutex
	open map[streamKey]*stream
}

type streamKey struct {
	identity string
	scope
}

type stream struct {
	cancel      context.CancelFunc
	subscribers map[string][]*subscriber
	// tried is set once the watch has opened or failed, and err while it has failed.
	tried bool
	err   error
}

type subscriber struct {
	client *target.Client
	name   string
	// event is given each state of the object.
	event func(object client.Object, deleted bool)
	// reset says that the watch has opened, or with an error that it has failed. Events may have been missed before.
	// It must not block.
	reset func(error)
}

// subscribe has the subscriber told of its object until cancel is called.
func (s *streams) subscribe(in scope, sub *subscriber) (cancel func()) {
	key := streamKey{sub.client.Identity(), in}
	s.mu.Lock()
	defer s.mu.Unlock()
	st := s.open[key]
	if st == nil {
		ctx, cancel := context.WithCancel(context.Background())
		if st = (&stream{cancel: cancel, subscribers: map[string][]*subscriber{}}); s.open == nil {
			s.open = map[streamKey]*stream{}
		}
		s.open[key] = st
		go s.run(ctx, st, in)
	} else if st.tried {
		sub.reset(st.err)
	}
	// The slices are replaced, never modified, so that events can be passed on without the lock.
	st.subscribers[sub.name] = append(slices.Clip(st.subscribers[sub.name]), sub)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		others := slices.DeleteFunc(slices.Clone(st.subscribers[sub.name]), func(other *subscriber) bool { return other == sub })
		if st.subscribers[sub.name] = others; len(others) == 0 {
			delete(st.subscribers, sub.name)
		}
		if len(st.subscribers) == 0 {
			st.cancel()
			delete(s.open, key)
		}
	}
}

func (s *streams) run(ctx context.Context, st *stream, in scope) {
	for delay := minReconnect; ; {
		began := time.Now()
		err := s.watch(ctx, st, in)
		if ctx.Err() != nil {
			return
		}
		if err != nil && !watches.Expired(err) {
			s.reset(st, err)
		}
		if time.Since(began) > maxReconnect {
			delay = minReconnect
		}
		if !times.Sleep(ctx, wait.Jitter(delay/2, 1)) {
			return
		}
		if delay = min(2*delay, maxForbidden); !apierrors.IsForbidden(err) {
			delay = min(delay, maxReconnect)
		}
	}
}

// watch runs one watch. It never resumes the last: the server may be another by now.
func (s *streams) watch(ctx context.Context, st *stream, in scope) error {
	sub := s.anyOf(st)
	if sub == nil {
		return nil
	}
	metadata := sub.client.Metadata().Resource(in.resource).Namespace(in.namespace)
	// A list of one name is the cheapest request that yields a version to watch from.
	list, err := metadata.List(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", sub.name).String()})
	if err != nil {
		return err
	}
	open, options := sub.client.Dynamic().Resource(in.resource).Namespace(in.namespace).Watch, metav1.ListOptions{ResourceVersion: list.ResourceVersion}
	if in.records {
		open, options.LabelSelector = metadata.Watch, "owner=helm"
	}
	return watches.Until(ctx, func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		watcher, err := open(ctx, options)
		if err == nil {
			s.reset(st, nil)
		}
		return watcher, err
	}, options, func(event watch.EventType, object client.Object) (bool, error) {
		name := object.GetName()
		if in.records {
			name = cmp.Or(object.GetLabels()["name"], name)
		}
		s.mu.Lock()
		subscribers := st.subscribers[name]
		s.mu.Unlock()
		for _, sub := range subscribers {
			// One release's object must not end the watch of all others, let alone the process.
			if err := work.Recover(func() error { sub.event(object, event == watch.Deleted); return nil }); err != nil {
				sub.reset(err)
			}
		}
		return false, nil
	})
}

// anyOf returns a present subscriber. One that has left may have had its credentials revoked.
func (s *streams) anyOf(st *stream) *subscriber {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, subscribers := range st.subscribers {
		return subscribers[0]
	}
	return nil
}

func (s *streams) reset(st *stream, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil && st.err != nil {
		return
	}
	st.tried, st.err = true, err
	for _, subscribers := range st.subscribers {
		for _, sub := range subscribers {
			sub.reset(err)
		}
	}
}

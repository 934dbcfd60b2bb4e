package dashboard

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"strata.dev/strata/internal/live"
	"strata.dev/strata/internal/view"
)

const (
	// maxSessions bounds memory: each session holds a copy of all that its viewer may see.
	maxSessions = 64
	// idleTimeout keeps a session between two pages, so that a click does not list the fleet again.
	idleTimeout = 30 * time.Second
)

// viewer is whose rights a session has. No session is ever shared between tokens.
type viewer struct {
	token string
	// namespace is empty for one who may list all.
	namespace string
}

type sessions struct {
	ctx     context.Context
	options Options

	mu   sync.Mutex
	open map[viewer]*session
}

// session is one viewer's watches, shared by that viewer's tabs.
type session struct {
	viewer viewer
	// opened is closed once feed or err is set.
	opened chan struct{}
	feed   *live.Feed
	err    error
	stop   context.CancelFunc
	// users and idle are guarded by the mutex of sessions.
	users int
	idle  *time.Timer

	mu sync.Mutex
	// model is good until changed is closed, or time has moved on.
	model *view.Model
	built time.Time
	reading
}

// reading is how fresh a model is.
type reading struct {
	// changed is closed when there is news.
	changed <-chan struct{}
	outage  error
	// asOf is the model's time. It stands still during an outage, or delays would seem to run out.
	asOf time.Time
}

func newSessions(ctx context.Context, options Options) *sessions {
	return &sessions{ctx: ctx, options: options, open: map[viewer]*session{}}
}

// join returns a session on all namespaces, or if the token does not reach so far, on the given one.
func (s *sessions) join(ctx context.Context, token, namespace string) (*session, error) {
	joined, err := s.joinAs(ctx, viewer{token: token})
	if apierrors.IsForbidden(err) && namespace != "" {
		return s.joinAs(ctx, viewer{token, namespace})
	}
	return joined, err
}

func (s *sessions) joinAs(ctx context.Context, v viewer) (*session, error) {
	joined := s.reserve(v)
	if joined == nil {
		return nil, errBusy
	}
	select {
	case <-ctx.Done():
		s.leave(joined)
		return nil, ctx.Err()
	case <-joined.opened:
	}
	if joined.err != nil {
		s.leave(joined)
		return nil, joined.err
	}
	return joined, nil
}

func (s *sessions) reserve(v viewer) *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.open[v]; old != nil && old.users == 0 && old.failed() {
		s.close(old)
	}
	if s.open[v] == nil {
		for _, other := range s.open {
			if len(s.open) >= maxSessions && other.users == 0 {
				s.close(other)
			}
		}
		if len(s.open) >= maxSessions {
			return nil
		}
		ctx, stop := context.WithCancel(s.ctx)
		s.open[v] = &session{viewer: v, opened: make(chan struct{}), stop: stop}
		go s.open[v].run(ctx, s.configOf(v))
	}
	reserved := s.open[v]
	if reserved.users++; reserved.idle != nil {
		reserved.idle.Stop()
	}
	return reserved
}

func (s *sessions) configOf(v viewer) *rest.Config {
	if !s.options.ForwardToken {
		return s.options.Config
	}
	// A client certificate or a token file that was left in would win over the caller's token.
	config := rest.AnonymousClientConfig(s.options.Config)
	config.BearerToken = v.token
	return config
}

// leave gives a session up. One that does not work is closed at once, so that the next request asks afresh.
// One that is still listing goes on: a large fleet can take longer than a page waits before it asks again.
func (s *sessions) leave(left *session) {
	failed := left.failed()
	s.mu.Lock()
	defer s.mu.Unlock()
	switch left.users--; {
	case left.users > 0:
	case failed:
		s.close(left)
	default:
		left.idle = time.AfterFunc(idleTimeout, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			if left.users == 0 {
				s.close(left)
			}
		})
	}
}

func (s *sessions) close(closed *session) {
	if closed.stop(); s.open[closed.viewer] == closed {
		delete(s.open, closed.viewer)
	}
}

func (s *session) run(ctx context.Context, config *rest.Config) {
	s.feed, s.err = live.Open(ctx, config, s.viewer.namespace)
	s.asOf = time.Now()
	close(s.opened)
	if s.err == nil {
		s.feed.Follow(ctx)
	}
}

func (s *session) failed() bool {
	select {
	case <-s.opened:
		return s.err != nil || live.Denied(s.feed.Err())
	default:
		return false
	}
}

// withModel calls read with the present model.
func (s *session) withModel(read func(*view.Model)) reading {
	s.mu.Lock()
	defer s.mu.Unlock()
	if changed := s.feed.Changed(); changed != s.changed || time.Since(s.built) >= refreshInterval/2 {
		var objects view.Objects
		objects, s.outage = s.feed.Objects()
		if s.changed, s.built = changed, time.Now(); s.outage == nil {
			s.asOf = s.built
		}
		s.model = view.New(objects, s.asOf)
	}
	read(s.model)
	return s.reading
}

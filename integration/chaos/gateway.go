package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"strata.dev/strata/integration/localcluster"
)

// mode is a way in which a gateway misbehaves.
type mode string

const (
	healthy mode = ""
	// down drops every connection and request.
	down mode = "down"
	// hang holds every request and every event of a watch.
	hang mode = "hang"
	// throttle answers 429 to every other request.
	throttle mode = "throttle"
	// lossy carries writes out and then answers 500, so the client cannot know whether they happened.
	lossy mode = "lossy"
	// stale holds the events of some resources' watches, and serves all else.
	stale mode = "stale"
)

// gateway is a way to an API server on loopback. Unlike a localcluster.Proxy it understands requests, so it can
// treat writes and watches apart, and count the watches that are open.
type gateway struct {
	kubeconfig []byte
	// serving is held for reading while a request other than a watch is with the API server.
	serving sync.RWMutex

	server   *httptest.Server
	upstream *httputil.ReverseProxy
	requests atomic.Int64

	mu        sync.Mutex
	mode      mode
	resources []string
	changed   chan struct{}
	// suspected holds Strata's writes on connections that were opened before suspectBefore.
	suspectBefore time.Time
	suspected     []string
	// watches counts the open ones by what they watch.
	watches map[string]int
	// sent holds when the requests to create each Helm record arrived.
	sent map[string][]time.Time
	// uid is shown as that of the namespace kube-system, which the clusters share.
	uid types.UID
}

// openedKey leads from a request's context to when its connection was opened.
type openedKey struct{}

func newGateway(cluster *localcluster.Cluster) (*gateway, error) {
	address, err := url.Parse(cluster.Config.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(cluster.Config)
	if err != nil {
		return nil, err
	}
	g, silent := &gateway{changed: make(chan struct{}), watches: map[string]int{}, sent: map[string][]time.Time{}}, log.New(io.Discard, "", 0)
	g.renew()
	g.upstream = &httputil.ReverseProxy{
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      silent,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(address)
			r.Out.Header.Del("Authorization")
		},
		ModifyResponse: func(response *http.Response) error {
			if request := response.Request; isWatch(request) {
				response.Body = &heldBody{response.Body, func() { g.await(request.Context(), path.Base(request.URL.Path)) }}
			} else if request.URL.Path == "/api/v1/namespaces/kube-system" {
				return g.showUID(response)
			}
			return nil
		},
		// An API server that is down gives no answer at all.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
	g.server = httptest.NewUnstartedServer(g)
	g.server.EnableHTTP2, g.server.Config.ErrorLog = true, silent
	g.server.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
		return context.WithValue(ctx, openedKey{}, time.Now())
	}
	g.server.StartTLS()

	config := &rest.Config{Host: g.server.URL, BearerToken: "unchecked"}
	if config.CAData, err = cert.EncodeCertificates(g.server.Certificate()); err == nil {
		g.kubeconfig, err = localcluster.Kubeconfig(config)
	}
	if err != nil {
		g.close()
		return nil, fmt.Errorf("making the gateway's kubeconfig: %w", err)
	}
	return g, nil
}

func (g *gateway) close() {
	g.set(down)
	g.server.Close()
}

// set changes the mode. The resources are those that are stale.
func (g *gateway) set(m mode, resources ...string) {
	g.mu.Lock()
	close(g.changed)
	g.mode, g.resources, g.changed = m, resources, make(chan struct{})
	g.mu.Unlock()
	if m == down {
		g.server.CloseClientConnections()
	}
}

// await blocks while requests, or the events of a watched resource, are held. It returns the mode that follows.
func (g *gateway) await(ctx context.Context, watched string) mode {
	for {
		g.mu.Lock()
		m, held, changed := g.mode, g.mode == hang || slices.Contains(g.resources, watched), g.changed
		g.mu.Unlock()
		if !held {
			return m
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return down
		}
	}
}

// suspect has the writes noted that come on connections from before that time. It returns those noted until now.
func (g *gateway) suspect(before time.Time) []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	noted := g.suspected
	g.suspectBefore, g.suspected = before, nil
	return noted
}

func (g *gateway) noteIfSuspect(r *http.Request) {
	// Flux reaches the target through the same gateways.
	if r.Method == http.MethodGet || isLease(r) || !strings.HasPrefix(r.UserAgent(), "strata") {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if r.Context().Value(openedKey{}).(time.Time).Before(g.suspectBefore) {
		g.suspected = append(g.suspected, r.Method+" "+r.URL.Path)
	}
}

func (g *gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.noteIfSuspect(r)
	g.noteIfRecord(r)
	m := g.await(r.Context(), "")
	g.serving.RLock()
	if isWatch(r) {
		g.serving.RUnlock()
	} else {
		defer g.serving.RUnlock()
	}
	switch {
	case m == down:
		panic(http.ErrAbortHandler)
	// Leases are spared, or these two would be mere hand-overs.
	case isLease(r):
	case m == throttle && g.requests.Add(1)%2 == 0:
		w.Header().Set("Retry-After", "1")
		http.Error(w, "too many requests", http.StatusTooManyRequests)
		return
	case m == lossy && r.Method != http.MethodGet:
		ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
		defer cancel()
		g.upstream.ServeHTTP(httptest.NewRecorder(), r.WithContext(ctx))
		http.Error(w, "the answer was lost", http.StatusInternalServerError)
		return
	}
	if isWatch(r) {
		g.countWatch(r, 1)
		defer g.countWatch(r, -1)
	}
	g.upstream.ServeHTTP(w, r)
}

func (g *gateway) countWatch(r *http.Request, change int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	watched := strings.TrimSpace(r.URL.Path + " " + r.URL.Query().Get("labelSelector") + " " + r.URL.Query().Get("fieldSelector"))
	if g.watches[watched] += change; g.watches[watched] == 0 {
		delete(g.watches, watched)
	}
}

func (g *gateway) openWatches() map[string]int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return maps.Clone(g.watches)
}

func isLease(r *http.Request) bool { return strings.Contains(r.URL.Path, "/leases") }

func isWatch(r *http.Request) bool { return r.URL.Query().Get("watch") == "true" }

// heldBody passes on what it has read only when await returns.
type heldBody struct {
	io.ReadCloser
	await func()
}

func (b *heldBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.await()
	return n, err
}

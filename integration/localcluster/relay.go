package localcluster

import (
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"sync"

	"k8s.io/client-go/rest"
)

// Relay is a way to a cluster, as its administrator, that ends TLS. Unlike a Proxy it can therefore tell watches
// from other requests, and lead to another cluster under the same kubeconfig.
type Relay struct {
	Config     *rest.Config
	Kubeconfig []byte

	server  *httptest.Server
	watches *faultSwitch

	mu       sync.Mutex
	upstream http.Handler
	reads    []string
	// muted, unless it is empty, holds the only resources that Mute applies to.
	muted []string
}

// NewRelay forwards requests from a new port on loopback to the API server, until Close.
func (c *Cluster) NewRelay() (_ *Relay, err error) {
	r := &Relay{watches: newFaultSwitch()}
	if r.upstream, err = r.forwardTo(c); err != nil {
		return nil, err
	}
	r.server = httptest.NewUnstartedServer(http.HandlerFunc(r.serve))
	r.server.EnableHTTP2, r.server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	r.server.StartTLS()
	r.Config = &rest.Config{Host: r.server.URL, BearerToken: rand.Text(), QPS: -1}
	r.Config.CAData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.server.Certificate().Raw})
	if r.Kubeconfig, err = Kubeconfig(r.Config); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Mute keeps back the events of the watches on some resources, or with none of all, until Unmute. That goes for open
// ones too. Other requests are answered.
func (r *Relay) Mute(resources ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.muted = resources
	r.watches.set(Hang)
}

func (r *Relay) awaitUnmuted(watch *http.Request) {
	r.mu.Lock()
	muted := len(r.muted) == 0 || slices.Contains(r.muted, path.Base(watch.URL.Path))
	r.mu.Unlock()
	if muted {
		r.watches.await(watch.Context())
	}
}

// Unmute passes on the events that were kept back, and those to come.
func (r *Relay) Unmute() { r.watches.set(Healthy) }

// LeadTo drops all connections, and leads to another cluster from then on.
func (r *Relay) LeadTo(c *Cluster) error {
	upstream, err := r.forwardTo(c)
	if err != nil {
		return err
	}
	r.mu.Lock()
	r.upstream = upstream
	r.mu.Unlock()
	r.server.CloseClientConnections()
	return nil
}

// Reads returns the URI of each get and list so far, oldest first.
func (r *Relay) Reads() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.reads)
}

// Close stops the relay.
func (r *Relay) Close() {
	// httptest's own Close would wait for the watches to end.
	_ = r.server.Config.Close()
}

func (r *Relay) serve(w http.ResponseWriter, request *http.Request) {
	if request.Header.Get("Authorization") != "Bearer "+r.Config.BearerToken {
		http.Error(w, "not this relay's token", http.StatusUnauthorized)
		return
	}
	r.mu.Lock()
	upstream := r.upstream
	if request.Method == http.MethodGet && !isWatch(request) {
		r.reads = append(r.reads, request.RequestURI)
	}
	r.mu.Unlock()
	upstream.ServeHTTP(w, request)
}

func (r *Relay) forwardTo(c *Cluster) (http.Handler, error) {
	server, err := url.Parse(c.Config.Host)
	if err != nil {
		return nil, fmt.Errorf("reading the API server's address: %w", err)
	}
	transport, err := rest.TransportFor(c.Config)
	if err != nil {
		return nil, fmt.Errorf("making the relay's transport: %w", err)
	}
	return &httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(request *httputil.ProxyRequest) {
			request.SetURL(server)
			request.Out.Header.Del("Authorization")
		},
		ModifyResponse: func(response *http.Response) error {
			if isWatch(response.Request) {
				response.Body = gatedBody{response.Body, func() { r.awaitUnmuted(response.Request) }}
			}
			return nil
		},
	}, nil
}

func isWatch(request *http.Request) bool { return request.URL.Query().Get("watch") == "true" }

// gatedBody passes on what it has read only once wait has returned.
type gatedBody struct {
	io.ReadCloser
	wait func()
}

func (b gatedBody) Read(buffer []byte) (int, error) {
	defer b.wait()
	return b.ReadCloser.Read(buffer)
}

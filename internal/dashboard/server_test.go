package dashboard

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
)

// apiServer shows each token one cluster that is named after it, and refuses the tokens that it is told to.
type apiServer struct {
	mu       sync.Mutex
	refused  map[string]bool
	requests []string
	// hangUp ends the watches.
	hangUp chan struct{}
}

func (a *apiServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	a.mu.Lock()
	a.requests = append(a.requests, r.Method+" as "+token+r.Header.Get("Impersonate-User"))
	refused, hangUp := a.refused[token], a.hangUp
	a.mu.Unlock()

	w.Header().Set("Content-Type", "application/json")
	kind := map[string]string{"apps": "App", "clusterlayers": "ClusterLayers", "apppriorities": "AppPriority"}[path.Base(r.URL.Path)]
	switch {
	case refused:
		w.WriteHeader(http.StatusForbidden)
	case kind == "":
		w.WriteHeader(http.StatusNotFound)
	case r.URL.Query().Has("watch"):
		_ = http.NewResponseController(w).Flush()
		select {
		case <-hangUp:
		case <-r.Context().Done():
		}
	default:
		items := ""
		if kind == "ClusterLayers" {
			items = fmt.Sprintf(`{"metadata":{"namespace":"org","name":"of-%s"}}`, token)
		}
		parts := strings.Split(r.URL.Path, "/")
		_, _ = fmt.Fprintf(w, `{"apiVersion":"%s/%s","kind":"%sList","metadata":{"resourceVersion":"1"},"items":[%s]}`, parts[2], parts[3], kind, items)
	}
}

func (a *apiServer) refuse(token string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.refused[token] = true
	close(a.hangUp)
	a.hangUp = make(chan struct{})
}

func (a *apiServer) seen() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.requests
}

type site struct {
	*WithT
	t   *testing.T
	api *apiServer
	url string
}

func newSite(t *testing.T, forward bool) *site {
	api := &apiServer{refused: map[string]bool{}, hangUp: make(chan struct{})}
	upstream := httptest.NewServer(api)
	t.Cleanup(upstream.Close)
	config := &rest.Config{Host: upstream.URL, BearerToken: "own", Impersonate: rest.ImpersonationConfig{UserName: "-admin"}, QPS: -1}
	server := httptest.NewServer(New(t.Context(), Options{Config: config, ForwardToken: forward}))
	t.Cleanup(server.Close)
	return &site{NewWithT(t), t, api, server.URL}
}

// ask returns a response's status and body. The headers are given as "Name: value".
func (s *site) ask(method, target string, headers ...string) (int, *bufio.Reader) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	s.t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, method, s.url+target, nil)
	s.Expect(err).NotTo(HaveOccurred())
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			request.Host = value
		} else {
			request.Header.Set(name, value)
		}
	}
	response, err := http.DefaultClient.Do(request)
	s.Expect(err).NotTo(HaveOccurred())
	s.t.Cleanup(func() { _ = response.Body.Close() })
	if target != "/healthz" {
		s.Expect(response.Header.Get("Content-Security-Policy")).To(HavePrefix("default-src 'none'"))
	}
	return response.StatusCode, bufio.NewReader(response.Body)
}

func (s *site) status(method, target string, headers ...string) int {
	s.t.Helper()
	status, _ := s.ask(method, target, headers...)
	return status
}

func TestWhoIsAnswered(t *testing.T) {
	for _, tc := range []struct {
		forward         bool
		request, header string
		status          int
	}{
		{false, "GET /", "Host: localhost:8484", http.StatusOK},
		{false, "GET /", "Host: [::1]:8484", http.StatusOK},
		{false, "GET /", "Host: rebound.example", http.StatusForbidden},
		{false, "GET /api/fleet", "Host: localhost.example:8484", http.StatusForbidden},
		{false, "GET /api/fleet", "Host: 127.0.0.1.example", http.StatusForbidden},
		{false, "GET /api/fleet", "Sec-Fetch-Site: cross-site", http.StatusForbidden},
		{false, "GET /", "Sec-Fetch-Site: cross-site", http.StatusOK},
		{false, "POST /api/fleet", "Accept: */*", http.StatusMethodNotAllowed},
		{false, "GET /api/fleet?namespace=../secrets", "Accept: */*", http.StatusBadRequest},
		{true, "GET /", "Host: strata.example", http.StatusOK},
		{true, "GET /healthz", "Host: 192.0.2.1:8080", http.StatusOK},
		{true, "GET /api/fleet", "Host: strata.example", http.StatusUnauthorized},
		{true, "GET /api/apps/org/shop", "Authorization: Bearer ", http.StatusUnauthorized},
		{true, "GET /api/clusters/org/prod", "Authorization: Basic b3duOm93bg==", http.StatusUnauthorized},
	} {
		t.Run(tc.request+" "+tc.header, func(t *testing.T) {
			s := newSite(t, tc.forward)
			method, target, _ := strings.Cut(tc.request, " ")
			s.Expect(s.status(method, target, tc.header)).To(Equal(tc.status))
			s.Expect(s.api.seen()).To(BeEmpty())
		})
	}
}

func TestOnlyTheCallersTokenIsPassedOn(t *testing.T) {
	s := newSite(t, true)
	for header, token := range map[string]string{"Authorization: Bearer ": "first", "X-Forwarded-Access-Token: ": "second"} {
		_, body := s.ask(http.MethodGet, "/api/fleet", header+token, "Impersonate-User: -admin")
		s.Expect(body.ReadString('\n')).To(MatchRegexp(`"clusters":\[{"namespace":"org","name":"of-%s"[^{]*}\]`, token))
	}
	s.Expect(s.api.seen()).To(HaveEach(BeElementOf("GET as first", "GET as second")))
}

func TestAStreamEndsWithItsViewersRights(t *testing.T) {
	s := newSite(t, true)
	_, body := s.ask(http.MethodGet, "/api/fleet", "Authorization: Bearer viewer")
	s.Expect(body.ReadString('\n')).To(ContainSubstring("of-viewer"))

	s.api.refuse("viewer")
	_, err := io.ReadAll(body)
	s.Expect(err).NotTo(HaveOccurred())
	status, body := s.ask(http.MethodGet, "/api/clusters/org/of-viewer", "Authorization: Bearer viewer")
	s.Expect(status).To(Equal(http.StatusForbidden))
	s.Expect(io.ReadAll(body)).NotTo(ContainSubstring("of-viewer"))
}

func TestSessionsAreSharedByATokenAndBounded(t *testing.T) {
	s := newSite(t, true)
	as := func(token any) int {
		return s.status(http.MethodGet, "/api/fleet", fmt.Sprint("Authorization: Bearer ", token))
	}
	for i := range maxSessions {
		s.api.refuse(fmt.Sprint("refused", i))
		s.Expect(as(fmt.Sprint("refused", i))).To(Equal(http.StatusForbidden))
	}
	for i := range maxSessions {
		s.Expect(as(i)).To(Equal(http.StatusOK), "refused tokens take no place")
	}
	s.Expect(as(0)).To(Equal(http.StatusOK))
	s.Expect(as("one-more")).To(Equal(http.StatusServiceUnavailable))
}

func TestASlowListOutlivesTheRequestThatBeganIt(t *testing.T) {
	g := NewWithT(t)
	ctx, giveUp := context.WithCancel(t.Context())
	upstream := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { giveUp(); <-r.Context().Done() }))
	t.Cleanup(upstream.Close)
	s := newSessions(t.Context(), Options{Config: &rest.Config{Host: upstream.URL}})
	g.Expect(s.join(ctx, "", "")).Error().To(MatchError(context.Canceled))
	g.Expect(s.open).To(HaveLen(1))
}

func TestAssetsNeedNoOtherSite(t *testing.T) {
	g := NewWithT(t)
	names, err := fs.Glob(embedded, "assets/*")
	g.Expect(names, err).NotTo(BeEmpty())
	for _, name := range names {
		text, err := embedded.ReadFile(name)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(strings.ReplaceAll(string(text), `xmlns="http://www.w3.org/2000/svg"`, "")).NotTo(ContainSubstring("://"), name)
	}
}

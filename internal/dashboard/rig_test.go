package dashboard

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/dashboard/browsertest"
	"strata.dev/strata/internal/view/viewtest"
)

var screenshots = flag.String("screenshots", "", "a folder to put pictures of the pages in")

// The tokens that a worldAPI accepts. A tenant may read only viewtest.Namespace.
const admin, tenant = "admin", "tenant"

var kinds = map[string]schema.GroupVersionKind{
	"apps":          appv1.GroupVersion.WithKind("App"),
	"clusterlayers": priorityv1.GroupVersion.WithKind("ClusterLayers"),
	"apppriorities": priorityv1.GroupVersion.WithKind("AppPriority"),
}

// worldAPI lists and watches the objects of a World, which costs a fraction of writing them to a real API server.
type worldAPI struct {
	mu      sync.Mutex
	objects map[string]map[string][]byte
	// events is indexed by resource version.
	events  []event
	changed chan struct{}
	down    atomic.Bool
}

type event struct {
	resource string
	object   []byte
}

// publish makes the World's present objects the server's. None is ever deleted.
func (a *worldAPI) publish(g Gomega, w *viewtest.World) {
	a.mu.Lock()
	defer a.mu.Unlock()
	encode := func(object client.Object) []byte {
		encoded, err := json.Marshal(object)
		g.Expect(err).NotTo(HaveOccurred())
		return encoded
	}
	put := func(resource string, object client.Object) {
		object.GetObjectKind().SetGroupVersionKind(kinds[resource])
		if old := a.objects[resource][object.GetName()]; old == nil || !bytes.Equal(old, encode(object)) {
			object.SetResourceVersion(strconv.Itoa(len(a.events) + 1))
			encoded := encode(object)
			a.objects[resource][object.GetName()], a.events = encoded, append(a.events, event{resource, encoded})
		}
	}
	for _, policy := range w.Policies {
		put("apppriorities", policy)
	}
	for _, app := range w.Apps {
		put("apps", app)
	}
	for _, layers := range w.Layers {
		put("clusterlayers", layers)
	}
	close(a.changed)
	a.changed = make(chan struct{})
}

func (a *worldAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	token, resource := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), path.Base(r.URL.Path)
	switch kind := kinds[resource]; {
	case a.down.Load():
		w.WriteHeader(http.StatusInternalServerError)
	case token != admin && token != tenant:
		w.WriteHeader(http.StatusUnauthorized)
	case kind.Empty():
		w.WriteHeader(http.StatusNotFound)
	case token == tenant && !strings.Contains(r.URL.Path, "/namespaces/"+viewtest.Namespace+"/"):
		w.WriteHeader(http.StatusForbidden)
	case r.URL.Query().Has("watch"):
		a.watch(w, r, resource)
	default:
		a.mu.Lock()
		defer a.mu.Unlock()
		var items [][]byte
		for _, object := range a.objects[resource] {
			items = append(items, object)
		}
		_, _ = fmt.Fprintf(w, `{"apiVersion":"%s","kind":"%sList","metadata":{"resourceVersion":"%d"},"items":[%s]}`,
			kind.GroupVersion(), kind.Kind, len(a.events), bytes.Join(items, []byte(",")))
	}
}

func (a *worldAPI) watch(w http.ResponseWriter, r *http.Request, resource string) {
	for seen, _ := strconv.Atoi(r.URL.Query().Get("resourceVersion")); r.Context().Err() == nil; {
		a.mu.Lock()
		events, changed := a.events[seen:], a.changed
		a.mu.Unlock()
		for _, e := range events {
			if seen++; e.resource == resource {
				_, _ = fmt.Fprintf(w, `{"type":"MODIFIED","object":%s}`, e.object)
			}
		}
		_ = http.NewResponseController(w).Flush()
		select {
		case <-changed:
		case <-r.Context().Done():
		}
	}
}

// rig is a dashboard on a World, and a browser.
type rig struct {
	*WithT
	*viewtest.World
	page     *browsertest.Page
	api      *worldAPI
	upstream *httptest.Server
	server   *httptest.Server
	// hung keeps the dashboard's streams from sending anything.
	hung atomic.Bool
}

// newWorld returns one whose clock is half an hour behind the dashboard's.
func newWorld() *viewtest.World {
	w := viewtest.New()
	w.Now, w.Settings.StallAfter.Duration = time.Now().UTC().Add(-30*time.Minute).Truncate(time.Second), 24*time.Hour
	return w
}

// newRig serves the World. Each has a port, and so a session storage, of its own.
func newRig(t *testing.T, page *browsertest.Page, w *viewtest.World, forward bool) *rig {
	r := &rig{WithT: NewWithT(t), World: w, page: page, api: &worldAPI{changed: make(chan struct{}), objects: map[string]map[string][]byte{}}}
	r.SetDefaultEventuallyTimeout(time.Minute)
	r.SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	for resource := range kinds {
		r.api.objects[resource] = map[string][]byte{}
	}
	r.publish()
	r.upstream = httptest.NewServer(r.api)
	t.Cleanup(r.upstream.Close)
	dashboard := New(t.Context(), Options{Config: &rest.Config{Host: r.upstream.URL, BearerToken: admin, QPS: -1}, ForwardToken: forward})
	r.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if strings.HasPrefix(request.URL.Path, "/api/") {
			w = hanging{w, request, &r.hung}
		}
		dashboard.ServeHTTP(w, request)
	}))
	t.Cleanup(func() {
		r.must(page.Go("about:blank"))
		r.server.CloseClientConnections()
		r.server.Close()
		r.Expect(page.Errors()).To(BeEmpty())
	})
	r.must(page.Resize(1280, 800))
	return r
}

type hanging struct {
	http.ResponseWriter
	request *http.Request
	hung    *atomic.Bool
}

func (h hanging) Unwrap() http.ResponseWriter { return h.ResponseWriter }

func (h hanging) Write(data []byte) (int, error) {
	if h.hung.Load() {
		<-h.request.Context().Done()
	}
	return h.ResponseWriter.Write(data)
}

func (r *rig) publish() { r.api.publish(r, r.World) }

func (r *rig) must(err error) { r.ExpectWithOffset(1, err).NotTo(HaveOccurred()) }

// open loads an address afresh, as someone would who was sent it.
func (r *rig) open(hash string) {
	r.must(r.page.Go("about:blank"))
	r.must(r.page.Go(r.server.URL + "/" + hash))
}

func (r *rig) press(keys ...string) { r.must(r.page.Press(keys...)) }

func (r *rig) run(script string) string {
	value, err := r.page.Eval(script)
	r.ExpectWithOffset(1, err).NotTo(HaveOccurred())
	return value
}

func (r *rig) eval(expression string) AsyncAssertion {
	return r.Eventually(r.page.Eval).WithArguments(expression)
}

// texts is what the elements that match show, with " | " between them.
func texts(selector string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.innerText.replace(/\s+/g, " ").trim()).join(" | ")`, selector)
}

func (r *rig) see(selector string) AsyncAssertion { return r.eval(texts(selector)) }

func (r *rig) click(selector string) {
	r.see(selector).WithOffset(1).ShouldNot(BeEmpty())
	r.run(fmt.Sprintf(`document.querySelector(%q).click()`, selector))
}

// advance puts the page's clock forward.
func (r *rig) advance(d time.Duration) {
	r.run(fmt.Sprintf(`Date.now = (now => () => now() + %d)(Date.now)`, d.Milliseconds()))
}

// sideways lists what lies off the screen, or has to be scrolled to sideways.
const sideways = `[...document.querySelectorAll("html, .scroll, header *, h1, th, td, dd, li, button, input")]
	.filter(e => e.getBoundingClientRect().right > innerWidth || e.matches("html, .scroll") && e.scrollWidth > e.clientWidth)
	.map(e => e.outerHTML.slice(0, 80))`

// expectToFit also takes the page's pictures, if they are asked for.
func (r *rig) expectToFit(name string) {
	for _, width := range []int64{390, 1280} {
		r.must(r.page.Resize(width, 800))
		r.eval("innerWidth").Should(Equal(fmt.Sprint(width)))
		r.ExpectWithOffset(1, r.run(sideways)).To(BeEmpty(), "at %d px", width)
		for _, theme := range []string{"dark", "light"} {
			if *screenshots != "" {
				r.must(r.page.PreferScheme(theme))
				r.eval("document.documentElement.dataset.theme").Should(Equal(theme))
				picture, err := r.page.Screenshot()
				r.must(err)
				r.must(os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d-%s.png", name, width, theme)), picture, 0o600))
			}
		}
	}
}

// Package dashboard serves the read-only web view.
package dashboard

import (
	"context"
	"embed"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"strings"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"

	"strata.dev/strata/internal/view"
)

//go:embed assets
var embedded embed.FS

// contentPolicy allows the embedded files and nothing else. Trusted Types make the browser refuse to parse any
// string as HTML, so a chart's error stays text even if a script here slips.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Options say whose rights the dashboard uses.
type Options struct {
	// Config leads to the API server.
	Config *rest.Config
	// ForwardToken drops Config's credentials, and uses each caller's bearer token instead.
	ForwardToken bool
	// Namespace is shown to a viewer who may not list all, and has named no other.
	Namespace string
	// Shell spells the commands that are offered.
	Shell view.Shell
}

type server struct {
	Options
	sessions *sessions
}

// New returns the dashboard. Its watches and streams end with the context.
func New(ctx context.Context, options Options) http.Handler {
	s := &server{Options: options, sessions: newSessions(ctx, options)}
	assets, err := fs.Sub(embedded, "assets")
	utilruntime.Must(err)

	site := http.NewServeMux()
	site.Handle("GET /", http.FileServerFS(assets))
	site.Handle("GET /api/fleet", s.stream(s.fleetPage))
	site.Handle("GET /api/clusters/{namespace}/{name}", s.stream(s.clusterPage))
	site.Handle("GET /api/apps/{namespace}/{name}", s.stream(s.appPage))
	site.Handle("GET /api/versions", s.stream(s.versionsPage))
	site.Handle("GET /api/versions/{name}", s.stream(s.versionsPage))

	mux := http.NewServeMux()
	// A kubelet's probe has the Pod's address as its Host, and no token.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) })
	mux.Handle("/", s.guard(site))
	return mux
}

func (s *server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy":      contentPolicy,
			"X-Content-Type-Options":       "nosniff",
			"Referrer-Policy":              "no-referrer",
			"Cross-Origin-Resource-Policy": "same-origin",
			"Cross-Origin-Opener-Policy":   "same-origin",
			"Cache-Control":                "no-store",
		} {
			w.Header().Set(name, value)
		}
		site := r.Header.Get("Sec-Fetch-Site")
		switch {
		// Any web page can point a name of its own at 127.0.0.1, and would then read with the user's kubeconfig.
		case !s.ForwardToken && !IsLoopback(hostOf(r.Host)):
			http.Error(w, "this dashboard answers only to localhost", http.StatusForbidden)
		case strings.HasPrefix(r.URL.Path, "/api/") && (site == "cross-site" || site == "same-site"):
			http.Error(w, "this dashboard does not answer other sites", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// IsLoopback reports whether a host, without its port, can only mean this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

func hostOf(hostPort string) string {
	if host, _, err := net.SplitHostPort(hostPort); err == nil {
		return host
	}
	return strings.Trim(hostPort, "[]")
}

// tokenOf returns the caller's bearer token. The second header is where OAuth proxies put it.
func tokenOf(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return strings.TrimSpace(r.Header.Get("X-Forwarded-Access-Token"))
}

package catalog

import (
	"compress/gzip"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/integration/registry"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func serveTLS(t *testing.T, handler http.HandlerFunc) (address, ca string) {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

func requireLogin(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if username, password, _ := r.BasicAuth(); username != "ann" || password != "hunter2" {
			http.Error(w, "the server's own words", http.StatusUnauthorized)
			return
		}
		next(w, r)
	}
}

// bystander fails the test if it is shown credentials.
func bystander(t *testing.T, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" || r.Referer() != "" || strings.Contains(r.URL.RawQuery, "hunter2") {
			t.Errorf("another host was shown credentials: %s %v", r.URL, r.Header)
		}
		next(w, r)
	}
}

func dockerConfig(username, password string, servers ...string) string {
	var entries []string
	for _, server := range servers {
		entries = append(entries, fmt.Sprintf(`%q:{"auth":%q}`, server, base64.StdEncoding.EncodeToString([]byte(username+":"+password))))
	}
	return `{"auths":{` + strings.Join(entries, ",") + `}}`
}

func indexAt(chartURL string) string {
	return fmt.Sprintf("apiVersion: v1\nentries:\n  web:\n  - version: 1.0.0\n    urls: [%q]\n", chartURL)
}

func TestPrivateRepository(t *testing.T) {
	address, ca := serveTLS(t, requireLogin(serveVersions(t, "1.0.0").ServeHTTP))
	host := strings.TrimPrefix(address, "https://")
	c, source := testCache(), sourceOf(address)

	for _, allowed := range []Source{
		source.with("ca.crt", ca, "username", "ann", "password", "hunter2\n"),
		source.with("ca.crt", ca, ".dockerconfigjson", dockerConfig("ann", "hunter2", host)),
		sourceOf("https://ann:hunter2@"+host).with("ca.crt", ca),
	} {
		_, reached := mustGet(t, c, allowed, "1.0.0")
		NewWithT(t).Expect(reached.URL).To(Equal(address))
		NewWithT(t).Expect(reached.Credentials).To(Equal(Credentials{Username: "ann", Password: "hunter2", CA: []byte(ca)}))
		NewWithT(t).Expect(fmt.Sprintf("%v %+v", allowed, reached)).NotTo(ContainSubstring("hunter2"))
	}

	// The chart is in the cache by now, and must not be served to those who could not have fetched it.
	for cause, refused := range map[string]Source{
		"a private CA goes in ca.crt":    source.with("username", "ann", "password", "hunter2"),
		"401 Unauthorized: the Catalog":  source.with("ca.crt", ca),
		"check the credentials":          source.with("ca.crt", ca, "username", "ann", "password", "hunter22"),
		"has no credentials for " + host: source.with("ca.crt", ca, ".dockerconfigjson", dockerConfig("ann", "hunter2", "other.example")),
		"no PEM certificate":             source.with("ca.crt", "hunter2"),
		"not valid JSON":                 source.with(".dockerconfigjson", "hunter2"),
		"none of the keys":               source.with("token", "hunter2"),
		"malformed":                      sourceOf("https://ann:hunter2%@" + host),
		"certificate":                    sourceOf("https://ann:hunter2@" + host + "?token=hunter2"),
	} {
		NewWithT(t).Expect(getError(t, c, refused, "1.0.0")).To(MatchError(And(
			ContainSubstring(cause), Not(ContainSubstring("hunter2")), Not(ContainSubstring("own words")))))
	}
}

func TestCredentialsStayWithTheirHost(t *testing.T) {
	charts := serveVersions(t, "1.0.0")
	other := serve(t, bystander(t, charts.ServeHTTP))
	for name, handler := range map[string]http.HandlerFunc{
		"chart URL": func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, indexAt(other+"/web-1.0.0.tgz"))
		},
		"redirect": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other+r.URL.Path, http.StatusFound) },
		"redirect on the host": func(w http.ResponseWriter, r *http.Request) {
			if !strings.HasPrefix(r.URL.Path, "/moved/") {
				http.Redirect(w, r, "/moved"+r.URL.Path, http.StatusFound)
				return
			}
			charts.ServeHTTP(w, r)
		},
	} {
		t.Run(name, func(t *testing.T) {
			source := sourceOf(serve(t, requireLogin(handler))+"?token=hunter2").with("username", "ann", "password", "hunter2")
			mustGet(t, testCache(), source, "1.0.0")
		})
	}
}

func TestKeyring(t *testing.T) {
	for _, tc := range []struct {
		repository, dockerEntry, request string
		sent                             bool
	}{
		{"https://a.example/x", "", "https://A.example:443/y", true},
		{"https://a.example", "", "http://a.example", false},
		{"https://a.example", "", "https://sub.a.example", false},
		{"https://a.example", "", "https://a.example:8443", false},
		{"http://a.example", "", "https://a.example", true},
		{"oci://a.example", "", "http://a.example", false},
		{"oci://docker.io/x", "https://index.docker.io/v1/", "https://auth.docker.io/token", true},
		{"oci://docker.io/x", "", "http://docker.io", false},
		{"oci://docker.io/x", "", "https://docker.io:8443", false},
		{"oci://a.example/team/charts", "a.example/team", "https://a.example", true},
		{"oci://a.example/team2", "a.example/team", "https://a.example", false},
	} {
		g := NewWithT(t)
		secret := Source{}.with("username", "ann", "password", "hunter2")
		if tc.dockerEntry != "" {
			secret = secret.with(".dockerconfigjson", dockerConfig("ann", "hunter2", tc.dockerEntry))
		}
		repository, _ := url.Parse(tc.repository)
		request, _ := url.Parse(tc.request)
		ring, err := newKeyring(repository, secret.Secret)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(ring.credentials(request).Password != "").To(Equal(tc.sent), "%+v", tc)
	}
}

func TestChartURLs(t *testing.T) {
	for reference, path := range map[string]string{
		"web.tgz": "/a/b/web.tgz", "../web.tgz": "/a/web.tgz", "/web.tgz": "/web.tgz", "file:///web.tgz": "", "": "",
	} {
		address := serve(t, func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case "/a/b/index.yaml":
				_, _ = io.WriteString(w, indexAt(reference))
			case path:
				_, _ = w.Write(web("1.0.0").Archive())
			}
		})
		if path != "" {
			mustGet(t, testCache(), sourceOf(address+"/a/b"), "1.0.0")
		} else {
			NewWithT(t).Expect(getError(t, testCache(), sourceOf(address+"/a/b"), "1.0.0")).
				To(failWith(appv1.ReasonInvalid, appv1.ReleaseChartPullFailed, "URL"))
		}
	}
}

func TestUnchangedFilesAreNotSentAgain(t *testing.T) {
	var sent atomic.Int32
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"one"`)
		if r.Header.Get("If-None-Match") == `"one"` {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		sent.Add(1)
		_, _ = w.Write(map[string][]byte{"/index.yaml": []byte(indexAt("web.tgz")), "/web.tgz": web("1.0.0").Archive()}[r.URL.Path])
	})
	c := testCache()
	c.interval = time.Nanosecond
	for range 3 {
		mustGet(t, c, sourceOf(address), "1.0.0")
	}
	NewWithT(t).Expect(sent.Load()).To(BeEquivalentTo(2))
}

func TestOutages(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	for name, tc := range map[string]struct {
		address string
		state   appv1.ReleaseState
		cause   string
	}{
		"no index":   {serve(t, http.NotFound), appv1.ReleaseIndexNotFound, "/index.yaml: 404 Not Found"},
		"refused":    {closed.URL, appv1.ReleaseIndexNotFound, "/index.yaml: connect: connection refused"},
		"error page": {serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Sign in</html>") }), appv1.ReleaseIndexNotFound, "not a chart repository's index"},
		"lost archive": {serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/index.yaml" {
				w.WriteHeader(http.StatusNotFound)
			}
			_, _ = io.WriteString(w, indexAt("web.tgz"))
		}), appv1.ReleaseChartPullFailed, "/web.tgz: 404 Not Found"},
	} {
		NewWithT(t).Expect(getError(t, testCache(), sourceOf(tc.address), "1.0.0")).To(failWith(appv1.ReasonFailed, tc.state, tc.cause), name)
	}
}

func TestSilenceEndsARequest(t *testing.T) {
	for _, midway := range []bool{false, true} {
		address := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if midway {
				_, _ = io.WriteString(w, "apiVersion: v1\n")
				_ = http.NewResponseController(w).Flush()
			}
			<-r.Context().Done()
		})
		c := testCache(func(t *timing) { t.silence = 100 * time.Millisecond })
		NewWithT(t).Expect(getError(t, c, sourceOf(address), "1.0.0")).To(failWith(appv1.ReasonFailed, appv1.ReleaseIndexNotFound, "no answer for 100ms"))
	}
}

// labelledGzip serves archives as a bucket does that takes their own compression for a content encoding.
func labelledGzip(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".tgz") || strings.Contains(r.URL.Path, "/blobs/") {
			w.Header().Set("Content-Encoding", "gzip")
		}
		next.ServeHTTP(w, r)
	}
}

func TestContentEncoding(t *testing.T) {
	charts, r := serveVersions(t, "1.0.0"), registry.StartOpen(t)
	r.Push(t, "web", "1.0.0", web("1.0.0").Archive())
	compressing := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
			NewWithT(t).Expect(r.URL.Path).NotTo(HaveSuffix("index.yaml"), "an index is worth compressing")
			charts.ServeHTTP(w, r)
			return
		}
		plain := httptest.NewRecorder()
		charts.ServeHTTP(plain, r)
		w.Header().Set("Content-Encoding", "gzip")
		zipped := gzip.NewWriter(w)
		_, _ = plain.Body.WriteTo(zipped)
		_ = zipped.Close()
	})
	for name, source := range map[string]Source{
		"index":            sourceOf(serve(t, labelledGzip(charts))),
		"no index":         sourceOf(serve(t, labelledGzip(charts))).withoutIndex(),
		"registry":         sourceOf(asRegistry(serve(t, labelledGzip(r)))),
		"real compression": sourceOf(compressing),
	} {
		t.Run(name, func(t *testing.T) { mustGet(t, testCache(), source, "1.0.0") })
	}
}

// A message that changes between tries costs a status write each time.
func TestOneCauseHasOneDescription(t *testing.T) {
	expired := func(now string) error {
		return &tls.CertificateVerificationError{Err: x509.CertificateInvalidError{Reason: x509.Expired, Detail: "current time " + now}}
	}
	for want, causes := range map[string][]error{
		"the connection was closed": {
			io.EOF, io.ErrUnexpectedEOF,
			&net.OpError{Op: "read", Err: os.NewSyscallError("read", syscall.ECONNRESET)},
			&net.OpError{Op: "write", Err: os.NewSyscallError("write", syscall.EPIPE)},
		},
		"its certificate has expired or is not yet valid": {expired("10:00"), expired("10:05")},
	} {
		for _, cause := range causes {
			NewWithT(t).Expect(describe(&url.Error{Op: "Get", Err: cause})).To(Equal(want))
		}
	}
}

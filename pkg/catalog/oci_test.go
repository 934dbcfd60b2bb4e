package catalog

import (
	"io"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/integration/registry"
)

func TestRegistry(t *testing.T) {
	g := NewWithT(t)
	r := registry.StartPrivate(t)
	for tag, version := range map[string]string{
		"1.14.5": "v1.14.5", "1.0.0_b7": "1.0.0+b7", "v2.0.0": "v2.0.0", "3.0.0": "3.0.0+abc", "latest": "2.0.0",
	} {
		r.Push(t, "charts/web", tag, web(version).Archive())
	}
	r.PushLayer(t, "charts/web", "7.0.0-image", "application/vnd.oci.image.layer.v1.tar+gzip", []byte("x"))
	r.Push(t, "charts/web", "7.0.0-huge", make([]byte, maxArchive+1))
	open := sourceOf("oci://"+r.Host+"/charts/").with("ca.crt", string(r.CA))
	source := open.with("ca.crt", string(r.CA), ".dockerconfigjson", dockerConfig(registry.Username, registry.Password, r.Host))
	c := testCache()

	for wanted, want := range map[string][2]string{
		"1.14.5": {"1.14.5", "v1.14.5"}, "v1.14.5": {"1.14.5", "v1.14.5"}, "1.0.0+b7": {"1.0.0_b7", "1.0.0+b7"},
		"1.0.0": {"1.0.0_b7", "1.0.0+b7"}, "2.0.0": {"v2.0.0", "v2.0.0"}, "3.0.0+abc": {"3.0.0", "3.0.0+abc"},
	} {
		chart, reached := mustGet(t, c, source, wanted)
		g.Expect([2]string{reached.Tag, chart.Version}).To(Equal(want))
		g.Expect(reached).To(And(HaveField("OCI", true), HaveField("PlainHTTP", false), HaveField("Digest", HavePrefix("sha256:")),
			HaveField("ChartURL", "oci://"+r.Host+"/charts/web"), HaveField("Credentials.Password", registry.Password)))
	}
	g.Expect(c.Resolve(t.Context(), source, "web", "1.x", "")).To(Equal("1.14.5"))
	g.Expect(c.Resolve(t.Context(), source, "web", "~1.0", "")).To(Equal("1.0.0+b7"))

	reads := r.BlobReads()
	g.Expect(c.Refresh(t.Context(), source, "web", "2.0.0")).Error().NotTo(HaveOccurred())
	g.Expect(getError(t, c, source, "7.0.0-huge")).To(failWith(appv1.ReasonInvalid, appv1.ReleaseChartPullFailed, "the limit is 20 MiB"))
	g.Expect(r.BlobReads()).To(Equal(reads), "neither an unchanged nor an oversized chart is downloaded")

	g.Expect(getError(t, c, source, "7.0.0-image")).To(failWith(appv1.ReasonInvalid, appv1.ReleaseChartPullFailed, "not a Helm chart"))
	g.Expect(getError(t, c, source, "9.0.0")).To(failWith(appv1.ReasonInvalid, appv1.ReleaseAppVersionNotFound, "the newest is 3.0.0"))
	g.Expect(getError(t, c, source, "latest")).To(failWith(appv1.ReasonInvalid, appv1.ReleaseAppVersionNotFound, "is version 2.0.0"))
	_, _, err := c.Get(t.Context(), source, "db", "1.0.0")
	g.Expect(err).To(failWith(appv1.ReasonInvalid, appv1.ReleaseAppNotFound, "chart db is not found"))

	for cause, refused := range map[string]Source{
		"has no credentials":    open,
		"check the credentials": open.with("ca.crt", string(r.CA), "username", registry.Username, "password", "wrong"),
		"ca.crt":                open.with("username", registry.Username, "password", registry.Password),
	} {
		g.Expect(getError(t, c, refused, "1.14.5")).To(failWith(appv1.ReasonFailed, appv1.ReleaseChartPullFailed, cause))
	}
}

func TestRegistryOnLoopbackWithoutTLS(t *testing.T) {
	r := registry.StartOpen(t)
	r.Push(t, "web", "1.0.0", web("1.0.0").Archive())
	listing := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, indexAt("oci://"+r.Host+"/web:1.0.0"))
	})
	for _, location := range []string{"oci://" + r.Host, listing} {
		_, reached := mustGet(t, testCache(), sourceOf(location), "1.0.0")
		NewWithT(t).Expect(reached).To(And(HaveField("OCI", true), HaveField("PlainHTTP", true), HaveField("ChartURL", "oci://"+r.Host+"/web")))
	}
}

func TestRegistryTokens(t *testing.T) {
	g := NewWithT(t)
	r := registry.StartOpen(t)
	r.Push(t, "web", "1.0.0", web("1.0.0").Archive())
	storage, ca := serveTLS(t, bystander(t, r.ServeHTTP))
	issue := requireLogin(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"token":"granted"}`) })
	// front puts tokens before the registry, and sends downloads to storage, as hosted registries do.
	front := func(realm string) string {
		address, _ := serveTLS(t, func(w http.ResponseWriter, request *http.Request) {
			switch {
			case request.URL.Path == "/token":
				issue(w, request)
			case request.Header.Get("Authorization") != "Bearer granted":
				at := realm
				if at == "" {
					at = "https://" + request.Host
				}
				w.Header().Set("WWW-Authenticate", `Bearer realm="`+at+`/token",service="test"`)
				w.WriteHeader(http.StatusUnauthorized)
			case strings.Contains(request.URL.Path, "/blobs/"):
				http.Redirect(w, request, storage+request.URL.Path, http.StatusTemporaryRedirect)
			default:
				r.ServeHTTP(w, request)
			}
		})
		return strings.TrimPrefix(address, "https://")
	}
	login := []string{"ca.crt", ca, "username", "ann", "password", "hunter2"}
	mustGet(t, testCache(), sourceOf("oci://"+front("")).with(login...), "1.0.0")

	stranger, _ := serveTLS(t, bystander(t, issue))
	g.Expect(getError(t, testCache(), sourceOf("oci://"+front(stranger)).with(login...), "1.0.0")).
		To(MatchError(ContainSubstring("no credentials for " + strings.TrimPrefix(stranger, "https://"))))

	named, _ := serveTLS(t, issue)
	host := front(named)
	mustGet(t, testCache(), sourceOf("oci://"+host).with("ca.crt", ca, ".dockerconfigjson", dockerConfig("ann", "hunter2", host, named)), "1.0.0")
}

package catalog

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"strata.dev/strata/integration/registry"
)

func TestDockerConfigEntries(t *testing.T) {
	repository := &url.URL{Scheme: "oci", Host: "a.example", Path: "/team/charts"}
	keyringOf := func(config string) (*keyring, error) {
		return newKeyring(repository, map[string][]byte{"config.json": []byte(config)})
	}
	g := NewWithT(t)
	ring, err := keyringOf(`{"credsStore": "absent", "credHelpers": {"a.example": "absent"}, "auths": {
		"a.example": {"username": "all", "password": "a"}, "a.example/team": {"username": "team", "password": "b"},
		"a.example/zoo": {"username": "zoo", "password": "c"}, "b.example": null}}`)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(ring.credentials(repository)).To(Equal(Credentials{Username: "team", Password: "b"}))

	_, err = keyringOf(`{"auths": {"a.example": {"auth": "aHVudGVyMg=="}}}`)
	g.Expect(err).To(MatchError(And(ContainSubstring("base64 of username:password"), Not(ContainSubstring("hunter2")))))
}

// inMemory has handler answer all of a Source's requests, whatever their host. Nothing is dialled.
func inMemory(t *testing.T, c *Cache, source Source, handler http.HandlerFunc) {
	mirrors, err := c.mirrorsOf(source)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	mirrors[0].client.Transport = roundTripper(func(request *http.Request) (*http.Response, error) {
		recorder := httptest.NewRecorder()
		handler(recorder, request)
		response := recorder.Result()
		response.Request = request
		return response, nil
	})
}

func TestLoginForARegistryThatAnIndexPointsTo(t *testing.T) {
	r := registry.StartOpen(t)
	r.Push(t, "team/web", "1.0.0", web("1.0.0").Archive())
	docker := func(server string) []string {
		return []string{".dockerconfigjson", dockerConfig("ann", "hunter2", server)}
	}
	for name, tc := range map[string]struct {
		registry, realm string
		secret          []string
		sent            bool
	}{
		"Docker Hub":          {"registry-1.docker.io", "auth.docker.io", docker("https://index.docker.io/v1/"), true},
		"its short name":      {"docker.io", "auth.docker.io", docker("docker.io"), true},
		"its long name":       {"registry.hub.docker.com", "auth.docker.io", docker("docker.io"), true},
		"an entry for a path": {"b.example", "b.example", docker("b.example/team"), true},
		"the index's host":    {"a.example", "a.example", []string{"username", "ann", "password", "hunter2"}, true},
		"another path":        {"b.example", "b.example", docker("b.example/charts"), false},
		"the index's login":   {"docker.io", "auth.docker.io", []string{"username", "ann", "password", "hunter2"}, false},
		"a borrowed realm":    {"b.example", "auth.docker.io", docker("docker.io"), false},
		"another realm":       {"docker.io", "b.example", docker("docker.io"), false},
	} {
		t.Run(name, func(t *testing.T) {
			c, source := testCache(), sourceOf("https://a.example/charts").with(tc.secret...)
			issue := requireLogin(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"token":"granted"}`) })
			inMemory(t, c, source, func(w http.ResponseWriter, request *http.Request) {
				switch {
				case request.URL.Path == "/charts/index.yaml":
					_, _ = io.WriteString(w, indexAt("oci://"+tc.registry+"/team/web:1.0.0"))
				case request.URL.Path == "/token":
					issue(w, request)
				case request.Header.Get("Authorization") == "Bearer granted":
					r.ServeHTTP(w, request)
				default:
					w.Header().Set("WWW-Authenticate", `Bearer realm="https://`+tc.realm+`/token"`)
					w.WriteHeader(http.StatusUnauthorized)
				}
			})
			if !tc.sent {
				NewWithT(t).Expect(getError(t, c, source, "1.0.0")).To(MatchError(ContainSubstring("has no credentials for " + tc.realm)))
				return
			}
			_, reached := mustGet(t, c, source, "1.0.0")
			NewWithT(t).Expect(reached.Credentials.Password).To(Equal("hunter2"))
		})
	}
}

// FuzzDockerConfig checks that a login is kept only for a host that the config or the repository names.
func FuzzDockerConfig(f *testing.F) {
	for _, server := range []string{"charts.example.com", "https://other.example.com:8443/v1/", "OTHER.example.com/team", "[::1]:5000", "%zz"} {
		f.Add(server, "dXNlcjpodW50ZXIy")
	}
	repository := &url.URL{Scheme: "oci", Host: "charts.example.com", Path: "/team/charts"}
	f.Fuzz(func(t *testing.T, server, auth string) {
		g := NewWithT(t)
		config := `{"auths": {"` + server + `": {"auth": "` + auth + `", "password": "hunter2"}}}`
		ring, err := newKeyring(repository, map[string][]byte{"config.json": []byte(config)})
		if err != nil {
			g.Expect(err.Error()).NotTo(ContainSubstring("hunter"))
			return
		}
		// An escape can spell a host in other letters.
		if !strings.ContainsAny(config, `\%`) && !strings.Contains(strings.ToLower(config), repository.Host) {
			g.Expect(ring.credentials(repository)).To(BeZero())
		}
	})
}

package catalog

import (
	"net/url"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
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

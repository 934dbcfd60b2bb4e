package flux

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/catalog"
)

func TestCredentialsAreCopiedOnlyWhereFluxCannotReadTheOriginal(t *testing.T) {
	const index, registry = "https://charts.example.com", "oci://registry.example.com/core"
	plain := corev1.Secret{Data: map[string][]byte{"username": []byte("u"), "password": []byte("p")}}
	docker := map[string][]byte{corev1.DockerConfigJsonKey: []byte("{}")}
	for name, c := range map[string]struct {
		url      string
		oci      bool
		internal bool
		secret   corev1.Secret
		copied   bool
	}{
		"login for an index":              {url: index, secret: plain},
		"login for a catalog of no index": {url: index, internal: true, secret: plain},
		"login for a registry":            {url: registry, oci: true, secret: plain},
		"Docker config for a registry":    {url: registry, oci: true, secret: corev1.Secret{Type: corev1.SecretTypeDockerConfigJson, Data: docker}},
		"Docker config of no type":        {url: registry, oci: true, secret: corev1.Secret{Data: docker}, copied: true},
		"Docker config for an index":      {url: index, secret: corev1.Secret{Type: corev1.SecretTypeDockerConfigJson, Data: docker}, copied: true},
		"index that leads to a registry":  {url: index, oci: true, secret: plain, copied: true},
		"login with a line break":         {url: index, secret: corev1.Secret{Data: map[string][]byte{"username": []byte("u"), "password": []byte("p\n")}}, copied: true},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			_, change := example()
			change.Repository = catalog.Repository{
				URL: c.url, OCI: c.oci, Internal: c.internal, ChartURL: registry + "/coredns",
				Credentials: catalog.Credentials{Username: "u", Password: "p"},
			}
			c.secret.ObjectMeta = metav1.ObjectMeta{Name: "original"}
			s := sourceFor("strata-system", "", change, &c.secret)

			g.Expect(s.repository.Namespace).To(Equal(change.Catalog.Namespace))
			g.Expect(s.repository.Spec.PassCredentials).To(BeFalse())
			if !c.copied {
				g.Expect(s.credentials).To(BeNil())
				g.Expect(s.repository.Spec.SecretRef.Name).To(Equal("original"))
				return
			}
			g.Expect(s.credentials.Namespace).To(Equal(change.Catalog.Namespace))
			g.Expect(s.credentials.Data).To(Equal(plain.Data))
			g.Expect(s.repository.Spec.SecretRef.Name).To(Equal(s.credentials.Name))
		})
	}
}

func TestAMirrorWithoutCredentialsGetsNoSecret(t *testing.T) {
	_, change := example()
	s := sourceFor("strata-system", "", change, &corev1.Secret{Data: map[string][]byte{"username": []byte("u"), "password": []byte("p")}})
	NewWithT(t).Expect(s.repository.Spec.SecretRef).To(BeNil())
}

func TestWhatSetsSourcesApart(t *testing.T) {
	_, base := example()
	original := sourceFor("strata-system", "", base, nil)
	for name, c := range map[string]struct {
		instance, shard           string
		edit                      func(*backend.Change)
		sameRepository, sameChart bool
	}{
		"values":  {"strata-system", "", func(c *backend.Change) { c.Revision, c.Snapshot = "other", "other" }, true, true},
		"version": {"strata-system", "", func(c *backend.Change) { c.Repository.Version = "v1.2.3+b7" }, true, false},
		"chart":   {"strata-system", "", func(c *backend.Change) { c.Repository.Entry = "other" }, true, false},
		"mirror":  {"strata-system", "", func(c *backend.Change) { c.Repository.URL += "2" }, false, false},
		"shard":   {"strata-system", "two", func(*backend.Change) {}, false, false},
		"install": {"elsewhere", "", func(*backend.Change) {}, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			_, change := example()
			c.edit(&change)
			s := sourceFor(c.instance, c.shard, change, nil)
			g.Expect(s.repository.Name == original.repository.Name).To(Equal(c.sameRepository))
			g.Expect(s.id() == original.id()).To(Equal(c.sameChart))
		})
	}
}

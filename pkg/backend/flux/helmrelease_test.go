package flux

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/catalog"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func example() (backend.Release, backend.Change) {
	release := backend.Release{
		App:           &appv1.App{ObjectMeta: metav1.ObjectMeta{Namespace: "org-acme", Name: "prod-dns"}},
		Key:           types.NamespacedName{Namespace: "kube-system", Name: "dns"},
		KubeConfig:    types.NamespacedName{Namespace: "org-acme", Name: "prod-kubeconfig"},
		KubeConfigKey: "value",
	}
	return release, backend.Change{
		Revision:   "0123456789abcdef0123",
		Chart:      &catalog.Chart{Name: "coredns", Version: "v1.2.3", Digest: "sha256:" + strings.Repeat("ab", 32)},
		Catalog:    &appv1.Catalog{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "core"}},
		Repository: catalog.Repository{URL: "https://charts.example.com/core", Entry: "coredns", Version: "v1.2.3"},
		Values:     map[string]any{"password": "never-in-a-helmrelease"},
		Snapshot:   "strata.prod-dns.0123456789abcdef0123",
		Wait:       true,
	}
}

// A change to these files changes what every installed App's next attempt writes, and may make Flux upgrade it.
func TestTheGeneratedObjectsAreUnchanged(t *testing.T) {
	login := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "core-login"},
		Data:       map[string][]byte{"username": []byte("puller"), "password": []byte("hunter2")},
	}
	for name, edit := range map[string]func(*backend.Release, *backend.Change){
		"remote": func(*backend.Release, *backend.Change) {},
		"tenant-private-registry": func(r *backend.Release, c *backend.Change) {
			r.KubeConfig, r.KubeConfigKey, r.ServiceAccount = types.NamespacedName{}, "", "installer"
			r.App.Labels = map[string]string{appv1.ShardLabel: "two"}
			r.App.Spec.Install = appv1.InstallOptions{SkipCRDs: true, Timeout: "90s"}
			r.App.Spec.Upgrade.Timeout, r.App.Spec.Uninstall.Timeout = "10m", "0.5ms"
			c.Wait, c.Snapshot = false, ""
			c.Repository = catalog.Repository{
				URL: "oci://registry.example.com/core", OCI: true, Entry: "coredns", Version: "1.2.3+b7", Tag: "1.2.3_b7",
				ChartURL:    "oci://registry.example.com/core/coredns",
				Credentials: catalog.Credentials{Username: "puller", Password: "hunter2", CA: []byte("pem")},
			}
		},
		"no-index-shared-kubeconfig": func(r *backend.Release, c *backend.Change) {
			r.KubeConfig.Namespace = "clusters"
			c.Repository.Internal, c.Repository.Version = true, "1.2.3"
			c.Repository.ChartURL = "https://charts.example.com/core/coredns-1.2.3.tgz"
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			release, change := example()
			edit(&release, &change)
			s := sourceFor("strata-system", release.App.Labels[appv1.ShardLabel], change, login)
			got, err := yaml.Marshal(struct {
				HelmRelease      any `json:"helmRelease"`
				HelmRepository   any `json:"helmRepository"`
				HelmChart        any `json:"helmChart"`
				ExternalArtifact any `json:"externalArtifact"`
			}{helmReleaseFor(release, change, s.id()), s.repository, s.chart, s.artifact})
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(string(got)).NotTo(Or(ContainSubstring("hunter2"), ContainSubstring("never-in")))

			path := filepath.Join("testdata", name+".yaml")
			if *update {
				g.Expect(os.WriteFile(path, got, 0o600)).To(Succeed())
			}
			g.Expect(os.ReadFile(path)).To(MatchYAML(got))
		})
	}
}

func TestAHelmReleaseMakesTheClaimOfItsRelease(t *testing.T) {
	g := NewWithT(t)
	claims := map[string]bool{}
	for _, kubeConfig := range []types.NamespacedName{{}, {Namespace: "org-acme", Name: "prod"}, {Namespace: "clusters", Name: "prod"}} {
		release, change := example()
		release.KubeConfig = kubeConfig
		hr := helmReleaseFor(release, change, objectID{})
		g.Expect(releaseIDOf(hr)).To(Equal(releaseID(release)))
		g.Expect(belongsTo(hr, release)).To(BeTrue())
		claims[releaseIDOf(hr)] = true

		// Flux would uninstall the old release if the HelmRelease were pointed at another.
		release.Key.Name = "other"
		g.Expect(belongsTo(hr, release)).To(BeFalse())
	}
	g.Expect(claims).To(HaveLen(3))
}

func TestAnUpdateDropsOnlyStratasOwnMetadata(t *testing.T) {
	g := NewWithT(t)
	release, change := example()
	wanted := helmReleaseFor(release, change, objectID{})
	release.App.Labels, release.KubeConfig.Namespace = map[string]string{appv1.ShardLabel: "two"}, "clusters"
	live := helmReleaseFor(release, change, objectID{})
	live.Labels["team"], live.Annotations["note"] = "dns", "kept"

	got := updated(live, wanted)
	wanted.Labels["team"], wanted.Annotations["note"] = "dns", "kept"
	g.Expect(got).To(Equal(wanted))
}

func TestNamesAreValidAndDistinct(t *testing.T) {
	g := NewWithT(t)
	seen := map[string]bool{}
	for _, name := range []string{strings.Repeat("a", 64), strings.Repeat("a", 65), strings.Repeat("a.", 100) + "b"} {
		got := helmReleaseKey(&appv1.App{ObjectMeta: metav1.ObjectMeta{Name: name}}).Name
		g.Expect(validation.IsDNS1123Label(got)).To(BeEmpty())
		seen[got] = true
	}
	seen[uniqueName("x", "a-b", "c")], seen[uniqueName("x", "a", "b-c")] = true, true
	g.Expect(seen).To(HaveLen(5))
	g.Expect(validation.IsDNS1123Label(uniqueName("strata-My_Chart-1.0.0+b7"))).To(BeEmpty())
}

func TestObservation(t *testing.T) {
	release, change := example()
	hr := helmReleaseFor(release, change, objectID{})
	stored := func(revision appv1.Revision) backend.Observation {
		return backend.Observation{Installation: appv1.InstallationComplete, Running: &backend.Running{Revision: revision}}
	}
	managed := func(o backend.Observation, installation appv1.Installation) backend.Observation {
		o.Installation, o.Owner, o.Backend, o.Snapshot = installation, release.Owner(), appv1.BackendFlux, change.Snapshot
		o.FieldManager = "helm-controller"
		return o
	}
	absent := backend.Observation{Installation: appv1.InstallationAbsent}
	for name, c := range map[string]struct {
		stored, want backend.Observation
		hr           *helmv2.HelmRelease
	}{
		"nothing":                   {absent, absent, nil},
		"installed by someone else": {stored("abc"), stored("unmanaged-abc"), nil},
		"not installed yet":         {absent, managed(absent, appv1.InstallationAbsent), hr},
		"delivered":                 {stored(change.Revision), managed(stored(change.Revision), appv1.InstallationComplete), hr},
		"an upgrade left no record": {stored("abc"), managed(stored("abc"), appv1.InstallationIncomplete), hr},
	} {
		t.Run(name, func(t *testing.T) { NewWithT(t).Expect(observation(c.stored, c.hr)).To(Equal(c.want)) })
	}
}

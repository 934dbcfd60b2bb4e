package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/kio"
)

const root = "../.."

func TestGeneratedFilesAreCurrent(t *testing.T) {
	NewWithT(t).Expect(staleFiles(t.Context(), root)).To(BeEmpty(), "run `make manifests`")
}

func TestDriftIsFoundAndMended(t *testing.T) {
	g := NewWithT(t)
	dir := t.TempDir()
	for _, folder := range []string{"config", "helm"} {
		g.Expect(os.CopyFS(filepath.Join(dir, folder), os.DirFS(filepath.Join(root, folder)))).To(Succeed())
	}
	g.Expect(writeManifests(t.Context(), dir)).To(Succeed())

	g.Expect(writeFile(filepath.Join(dir, "config/rbac/users.yaml"), []byte("edited: true\n"))).To(Succeed())
	g.Expect(os.Rename(
		filepath.Join(dir, crdDir, "application.giantswarm.io_catalogs.yaml"),
		filepath.Join(dir, crdDir, "renamed.yaml"))).To(Succeed())
	g.Expect(staleFiles(t.Context(), dir)).To(ConsistOf(
		"config/rbac/users.yaml",
		"helm/strata/files/crds/application.giantswarm.io_catalogs.yaml",
		"helm/strata/files/crds/renamed.yaml"))

	g.Expect(writeManifests(t.Context(), dir)).To(Succeed())
	g.Expect(staleFiles(t.Context(), dir)).To(BeEmpty())
}

func TestKustomizeAndInstallYAMLAgree(t *testing.T) {
	g := NewWithT(t)
	ch, err := loader.LoadDir(filepath.Join(root, chartDir))
	g.Expect(err).NotTo(HaveOccurred())
	install, err := installYAML(t.Context(), root, ch)
	g.Expect(err).NotTo(HaveOccurred())

	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), filepath.Join(root, "config/default"))
	g.Expect(err).NotTo(HaveOccurred())
	kustomized, err := built.AsYaml()
	g.Expect(err).NotTo(HaveOccurred())

	want := objectsOf(g, install)
	g.Expect(want).To(HaveKey("Deployment strata-system/strata"))
	g.Expect(objectsOf(g, kustomized)).To(BeComparableTo(want))
}

func objectsOf(g Gomega, manifest []byte) map[string]map[string]any {
	nodes, err := kio.FromBytes(manifest)
	g.Expect(err).NotTo(HaveOccurred())
	objects := map[string]map[string]any{}
	for _, node := range nodes {
		objects[node.GetKind()+" "+node.GetNamespace()+"/"+node.GetName()], err = node.Map()
		g.Expect(err).NotTo(HaveOccurred())
	}
	return objects
}

func TestPackagedChartNamesTheBuildsImage(t *testing.T) {
	g := NewWithT(t)
	d, err := newDist("v1.2.3+b7", "registry.example.com:5000/team/strata", "linux/amd64", t.TempDir())
	g.Expect(err).NotTo(HaveOccurred())
	ch, err := d.chart(root)
	g.Expect(err).NotTo(HaveOccurred())
	packaged, err := chartutil.Save(ch, d.out)
	g.Expect(err).NotTo(HaveOccurred())
	reloaded, err := loader.Load(packaged)
	g.Expect(err).NotTo(HaveOccurred())

	const image = `image: "registry.example.com:5000/team/strata:1.2.3_b7"`
	g.Expect(installYAML(t.Context(), root, ch)).To(ContainSubstring(image))
	g.Expect(installYAML(t.Context(), root, reloaded)).To(ContainSubstring(image))
}

func TestImageIsReproducible(t *testing.T) {
	g := NewWithT(t)
	dir := t.TempDir()
	g.Expect(writeFile(filepath.Join(dir, "program"), []byte("a program"))).To(Succeed())
	binaries := []imageBinary{{"amd64", filepath.Join(dir, "program")}, {"arm64", filepath.Join(dir, "program")}}
	build := func(name string) []byte {
		g.Expect(writeImage(filepath.Join(dir, name), "localhost/strata", "1.0.0", binaries)).To(Succeed())
		archive, err := readFile(dir, name)
		g.Expect(err).NotTo(HaveOccurred())
		return archive
	}
	first := build("first.tar")
	g.Expect(bytes.Equal(first, build("second.tar"))).To(BeTrue())
	for _, arch := range []string{"amd64", "arm64"} {
		g.Expect(bytes.Contains(first, []byte(`"platform":{"architecture":"`+arch+`","os":"linux"}`))).To(BeTrue(), arch)
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for _, test := range []struct{ version, image, platforms, want string }{
		{"latest", "localhost/strata", "linux/amd64", `VERSION "latest" is not a semantic version`},
		{"1.0.0", "example.com/strata:1.0.0", "linux/amd64", "the tag comes from VERSION"},
		{"1.0.0", "strata:1", "linux/amd64", "the tag comes from VERSION"},
		{"1.0.0", "localhost/strata", "linux/amd64,darwin", `PLATFORMS holds "darwin"`},
		{"1.0.0", "localhost/strata", " ", "PLATFORMS is empty"},
	} {
		_, err := newDist(test.version, test.image, test.platforms, "dist")
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(test.want)))
	}
}

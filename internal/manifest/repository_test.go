package manifest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
)

type repository map[string]string

// read writes the files into the working directory, and reads the paths, or else all of it.
func (r repository) read(t *testing.T, paths ...string) *Set {
	t.Helper()
	g := NewWithT(t)
	t.Chdir(t.TempDir())
	for path, text := range r {
		g.Expect(os.MkdirAll(filepath.Dir(path), 0o750)).To(Succeed())
		g.Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	}
	if len(paths) == 0 {
		paths = []string{"."}
	}
	set, err := Read(paths, nil, "default")
	g.Expect(err).NotTo(HaveOccurred())
	return set
}

func releaseYAML(name, spec string) string {
	return fmt.Sprintf("---\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata:\n  name: %s\nspec: {%s}\n", name, spec)
}

func fluxYAML(name, spec string) string {
	return fmt.Sprintf("---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: %s}\nspec: {%s}\n", name, spec)
}

func argoYAML(name, spec string) string {
	return fmt.Sprintf("---\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: %s}\nspec: {%s}\n", name, spec)
}

func releasesOf(set *Set) (found []string) {
	for _, release := range set.HelmReleases {
		found = append(found, fmt.Sprintf("%s/%s %s", release.Namespace, release.Name, release.At()))
	}
	return found
}

func problemsOf(set *Set) (found []string) {
	for _, p := range set.Problems {
		found = append(found, string(p.Severity)+" "+p.String())
	}
	return found
}

func TestRepositoriesAreReadAsTheyAreApplied(t *testing.T) {
	db := releaseYAML("db", "")
	for name, test := range map[string]struct {
		files    repository
		paths    []string
		want     []string
		problems []string
	}{
		"an overlay hides its base and its patches": {
			files: repository{
				"base/kustomization.yml": "resources: [all.yaml]", "base/all.yaml": db + releaseYAML("db-admin", ""),
				"overlays/prod/Kustomization": "namespace: prod\nnamePrefix: p-\nbases: [../../base]\npatchesStrategicMerge: [db.yaml]",
				"overlays/prod/db.yaml":       releaseYAML("db", "suspend: true"),
			},
			want: []string{"prod/p-db base/all.yaml:2", "prod/p-db-admin base/all.yaml:8"},
		},
		"a JSON patch sees the new name": {
			files: repository{"db.yaml": db, "kustomization.yaml": "namePrefix: p-\nresources: [db.yaml]\npatchesJson6902:\n" +
				"- {target: {kind: HelmRelease, name: p-db}, patch: '- {op: add, path: /metadata/namespace, value: x}'}"},
			want: []string{"x/p-db db.yaml:2"},
		},
		"overlays that agree": {
			files: repository{"db.yaml": db, "a/kustomization.yaml": "resources: [../db.yaml]", "b/kustomization.yaml": "resources: [../db.yaml]"},
			want:  []string{"default/db db.yaml:2"},
		},
		"overlays that differ": {
			files: repository{
				"db.yaml": db + releaseYAML("web", ""), "a/kustomization.yaml": "resources: [../db.yaml]",
				"b/kustomization.yaml": "resources: [../db.yaml]\ncommonLabels: {env: b}",
			},
			want:     []string{"default/db db.yaml:2", "default/web db.yaml:8"},
			problems: []string{"warning b/kustomization.yaml: what this yields, such as HelmRelease default/db, replaces what a/kustomization.yaml yields"},
		},
		"a file that the kustomization leaves out": {
			files:    repository{"kustomization.yaml": "resources: []", "db.yaml": db, "values.yaml": "a: b"},
			problems: []string{"warning kustomization.yaml: no build uses db.yaml;"},
		},
		"such a file, by name": {
			files: repository{"kustomization.yaml": "resources: []", "db.yaml": db}, paths: []string{".", "db.yaml"},
			want: []string{"default/db db.yaml:2"},
		},
		"a builtin transformer": {
			files: repository{"db.yaml": db, "kustomization.yaml": "resources: [db.yaml]\ntransformers: [t.yaml]",
				"t.yaml": "{apiVersion: builtin, kind: NamespaceTransformer, metadata: {name: t, namespace: data}, unsetOnly: true}"},
			want: []string{"data/db db.yaml:2"},
		},
		"Flux's settings, for a folder with no kustomization": {
			files: repository{
				"clusters/prod/apps.yaml": fluxYAML("apps", "path: ./apps, targetNamespace: shop, components: [../extra, ../absent], ignoreMissingComponents: true, "+
					"patches: [{target: {name: old}, patch: '{kind: x, metadata: {name: x}, $patch: delete}'}]"),
				"clusters/prod/apps/decoy.txt": "", ".git/HEAD": "",
				"apps/deep/db.yaml": db + releaseYAML("old", ""), "apps/values.yaml": "a: b",
				"apps/web/kustomization.yaml": "nameSuffix: -b\nresources: [web.yaml]", "apps/web/web.yaml": releaseYAML("web", ""),
				"extra/kustomization.yaml": "kind: Component\nresources: [cache.yaml]", "extra/cache.yaml": releaseYAML("cache", ""),
			},
			paths: []string{"clusters/prod"},
			want:  []string{"shop/db apps/deep/db.yaml:2", "shop/web-b apps/web/web.yaml:2", "shop/cache extra/cache.yaml:2"},
		},
		"a Kustomization that applies itself": {
			files: repository{"prod/sync.yaml": fluxYAML("flux-system", "path: ./prod, targetNamespace: x") + db},
			want:  []string{"x/db prod/sync.yaml:7"},
		},
		"the root of another repository": {
			files: repository{"all.yaml": fluxYAML("other", "path: ./, targetNamespace: x, sourceRef: {name: other}"), "db.yaml": db},
			want:  []string{"default/db db.yaml:2"},
		},
		"Flux's kind under kustomize's file name": {
			files: repository{"flux/kustomization.yaml": fluxYAML("apps", "path: ./apps, targetNamespace: x"), "apps/db.yaml": db},
			want:  []string{"x/db apps/db.yaml:2"},
		},
		"a generated artifact": {
			files: repository{
				"prod/apps.yaml": fluxYAML("apps", "path: ./prod, targetNamespace: x, sourceRef: {kind: ExternalArtifact, name: apps}"), "apps/live/db.yaml": db,
				"prod/artifacts.yaml": "kind: ArtifactGenerator\nspec: {artifacts: [{name: apps, copy: [{from: '@repo/apps/live/**', to: '@artifact/prod/'}]}]}",
			},
			want: []string{"x/db apps/live/db.yaml:2"},
		},
		"variables": {
			files: repository{
				"prod/apps.yaml": fluxYAML("apps", "path: ./apps, postBuild: {substitute: {A: a}, substituteFrom: [{kind: ConfigMap, name: vars}]}"),
				"dev/vars.yaml":  "{apiVersion: v1, kind: ConfigMap, metadata: {name: vars}, data: {B: dev}}",
				"prod/vars.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: vars}, data: {A: lost, B: b}}",
				"apps/all.yaml":  releaseYAML("${A}-${B}-${C:=c}", "") + releaseYAML("${SECRET}", ""),
			},
			want:     []string{"default/a-b-c apps/all.yaml:2", "default/${SECRET} apps/all.yaml:8"},
			problems: []string{"warning apps/all.yaml:11: HelmRelease ${SECRET}: the input has no value for ${SECRET}"},
		},
		"Argo CD's settings": {
			files: repository{
				"root.yaml":    argoYAML("root", "destination: {namespace: x}, sources: [{path: flat, directory: {exclude: '{off,old}.yaml'}}, {path: built, kustomize: {namePrefix: p-}}]"),
				"flat/db.yaml": db, "flat/off.yaml": releaseYAML("idle", ""), "flat/deep/web.yaml": releaseYAML("web", ""),
				"built/kustomization.yaml": "resources: [db.yaml]", "built/db.yaml": db,
			},
			paths: []string{"root.yaml"},
			want:  []string{"x/db flat/db.yaml:2", "x/p-db built/db.yaml:2"},
		},
		"files for other tools": {
			files: repository{
				"apps/kustomization.yaml": "resources: [db.yaml]", "apps/db.yaml": db, "Taskfile.yaml": "cmd: {{.X}} y",
				"chart/Chart.yaml": "name: x", "chart/templates/a.yaml": releaseYAML("{{ .Values.name }}-x", ""),
			},
			want:     []string{"default/db apps/db.yaml:2"},
			problems: []string{"warning chart/Chart.yaml: this Helm chart is not rendered"},
		},
		"a missing resource": {
			files:    repository{"kustomization.yaml": "namespace: x\nresources:\n- db.yaml\n- gone.yaml", "db.yaml": db},
			want:     []string{"x/db db.yaml:2"},
			problems: []string{"warning kustomization.yaml:4: gone.yaml does not exist"},
		},
		"a build that fails": {
			files:    repository{"a/kustomization.yaml": "resource: [db.yaml]", "a/db.yaml": db},
			want:     []string{"default/db a/db.yaml:2"},
			problems: []string{`warning a/kustomization.yaml: kustomize cannot build a, so its files are read as they are: invalid Kustomization: json: unknown field "resource"`},
		},
		"a broken resource": {
			files:    repository{"a/kustomization.yaml": "resources: [../db.yaml]", "db.yaml": db + "a:\n\tb: c\n"},
			paths:    []string{"a"},
			problems: []string{"error db.yaml:8: a tab is used", "warning a/kustomization.yaml: kustomize cannot build a"},
		},
		"a resource in Latin-1": {
			files:    repository{"kustomization.yaml": "resources: [db.yaml]", "db.yaml": db + "# caf\xe9"},
			problems: []string{"error db.yaml:7: this is not UTF-8", "warning kustomization.yaml: kustomize cannot build"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			set := test.files.read(t, test.paths...)
			g.Expect(releasesOf(set)).To(ConsistOf(test.want), "%s", set.Problems)
			g.Expect(problemsOf(set)).To(HaveLen(len(test.problems)))
			for i, problem := range problemsOf(set) {
				g.Expect(problem).To(HavePrefix(test.problems[i]))
			}
		})
	}
}

func TestBuildsUseOnlyLocalFiles(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	url := server.URL + "/org/repo.git"
	for field, want := range map[string]string{
		"bases: [URL]": url, "components: [URL]": url, "crds: [URL]": url, "configurations: [URL]": url, "openapi: {path: URL}": url,
		"patches: [{path: URL}]": url, "patchesStrategicMerge: [URL]": url, "patchesJson6902: [{path: URL, target: {name: db}}]": url,
		"replacements: [{path: URL}]": url, "configMapGenerator: [{name: a, files: [k=URL]}]": url, "secretGenerator: [{name: a, envs: [URL]}]": url,
		"generators: [URL]": url, "validators: [URL]": url, "transformers: [patch.yaml]": url,
		"generators: [exec.yaml]": "exec.yaml needs the plugin Decrypt", "helmCharts: [{name: redis, repo: URL}]": "redis is a Helm chart",
	} {
		t.Run(field, func(t *testing.T) {
			g := NewWithT(t)
			set := repository{
				"kustomization.yaml": "namespace: x\nresources: [db.yaml]\n" + strings.ReplaceAll(field, "URL", url), "db.yaml": releaseYAML("db", ""),
				"patch.yaml": "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: '" + url + "'}",
				"exec.yaml":  "{apiVersion: example.com/v1, kind: Decrypt, metadata: {name: a}}",
			}.read(t)
			g.Expect(requests.Swap(0)).To(BeZero())
			g.Expect(problemsOf(set)).To(ConsistOf(And(HavePrefix("warning kustomization.yaml"), ContainSubstring(want))))
			g.Expect(releasesOf(set)).To(ConsistOf("x/db db.yaml:2"))
		})
	}
	for _, address := range []string{"github.com/a/b?ref=v1", "GitHub.com:a/b", "git@example.com:a/b", "ssh://example.com/a/b", "git::https://example.com/a", "file:///a"} {
		NewWithT(t).Expect(remote.MatchString(address)).To(BeTrue(), address)
	}
}

func TestBuiltFilesAreReadAsPeopleSaveThem(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"plain":        func(text string) string { return text },
		"BOM and CRLF": func(text string) string { return byteOrderMark + strings.ReplaceAll(text, "\n", "\r\n") },
		"UTF-16": func(text string) string {
			wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return wide
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			set := repository{
				"kustomization.yaml": save("namespace: x\nresources: [all.yaml]\nconfigMapGenerator: [{name: a, files: [data.txt]}]\n"),
				"all.yaml":           save(cleanPolicy + "---\n" + appWith("1.2.3", "1.10")), "data.txt": "a\r\n",
			}.read(t)
			g.Expect(set.Apps).To(ConsistOf(And(HaveField("Namespace", "x"), HaveField("Annotations", BeEmpty()))))
			g.Expect(set.Inputs).To(ConsistOf(HaveField("Data", HaveKeyWithValue("data.txt", "a\r\n"))))
			g.Expect(problemsOf(set)).To(ConsistOf(HavePrefix("error all.yaml:16: App web: spec.version must be a string, but unquoted 1.10")))
		})
	}
}

func TestFluxObjectsKeepWhatDecodes(t *testing.T) {
	g := NewWithT(t)
	set := read(t, strings.Replace(releaseYAML("db", `chartRef: {kind: OCIRepository, name: c}, interval: "${EVERY}", maxHistory: "${N}", `+
		`timeout: 1m, values: {host: "${HOST}"}, valuesFrom: [{name: a, optional: "${MAYBE}"}]`), "/v2", "/v2beta1", 1)+`---
{apiVersion: source.toolkit.fluxcd.io/v1beta2, kind: OCIRepository, metadata: {name: c}, spec: {interval: "${EVERY}", url: "oci://example.com/charts/redis"}}
---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmChart, metadata: {name: c}, spec: {chart: nginx}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {a: b}}}
`)
	g.Expect(set.Problems).To(BeEmpty())
	g.Expect(set.HelmReleases).To(ConsistOf(And(
		HaveField("APIVersion", "helm.toolkit.fluxcd.io/v2"), HaveField("Namespace", "default"), HaveField("Spec.Timeout.Duration", time.Minute),
		HaveField("Spec.Values.Raw", MatchJSON(`{"host": "${HOST}"}`)), HaveField("Spec.ValuesFrom", ConsistOf(HaveField("Name", "a"))),
	)))
	g.Expect(set.ChartOf(set.Peers[0])).To(Equal("redis"))
	g.Expect(set.OCIRepositories[0].At()).To(Equal(Position{"stdin", 8}))
	g.Expect(set.HelmCharts).To(ConsistOf(HaveField("Spec.Chart", "nginx")))
	g.Expect(set.Namespaces).To(ConsistOf(And(HaveField("Name", "shop"), HaveField("Labels", HaveKeyWithValue("a", "b")))))
}

package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestImportKeepsARepositorysOrderOrWarns(t *testing.T) {
	release := func(namespace, name, spec string) string { return peerYAML("HelmRelease", namespace, name, "", spec) }
	flux := func(name, spec string) string {
		return peerYAML("Kustomization", "flux", name, "", "path: ./"+name+", "+spec)
	}
	argo := func(name string, number int, spec string) string {
		return peerYAML("Application", "argocd", name, wave(fmt.Sprintf(`"%d"`, number)), spec)
	}
	for name, test := range map[string]struct {
		files    map[string]string
		want     []string
		warnings []string
	}{
		"namespaces from kustomizations": {
			files: map[string]string{
				"media/kustomization.yaml":   "namespace: media\nresources: [ks.yaml]",
				"media/ks.yaml":              peerYAML("Kustomization", `""`, "player", "", "path: ./media/app, dependsOn: [{name: pool, namespace: storage}]"),
				"media/app/release.yaml":     release("media", "player", ""),
				"storage/kustomization.yaml": "namespace: storage\nresources: [ks.yaml]",
				"storage/ks.yaml":            peerYAML("Kustomization", `""`, "pool", "", "path: ./storage/app"),
				"storage/app/release.yaml":   release("storage", "ceph", ""),
			},
			want:     []string{"ceph", "player"},
			warnings: []string{"the HelmReleases of storage hold those of other namespaces only if they are among the controller's --trusted-namespaces"},
		},
		"objects that are no releases": {
			files: map[string]string{
				"all.yaml":     flux("certs", "") + flux("shop", "dependsOn: [{name: certs}]") + "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: a, " + wave(`"1"`) + "}}",
				"certs/a.yaml": release("a", "certs", "") + "---\n{apiVersion: cert-manager.io/v1, kind: ClusterIssuer, metadata: {name: a}}", "shop/a.yaml": release("a", "shop", ""),
			},
			want:     []string{"certs", "shop"},
			warnings: []string{"not this ClusterIssuer or the other objects of the Kustomizations flux/certs", "no sync wave of 1 other object such as this Job"},
		},
		"a Kustomization with no release passes the order on, and adds no layer": {
			files: map[string]string{
				"all.yaml":     flux("certs", "") + flux("issuers", "dependsOn: [{name: certs}]") + flux("shop", "dependsOn: [{name: issuers}]"),
				"certs/a.yaml": release("a", "certs", ""), "issuers/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}",
				"shop/a.yaml": release("a", "shop", ""), "more.yaml": release("a", "web", "dependsOn: [{name: certs}]"),
			},
			want:     []string{"certs", "shop web"},
			warnings: []string{"Kustomization flux/issuers holds no HelmRelease or App, so layers cannot place it after flux/certs or before flux/shop"},
		},
		"nested Kustomizations and health checks": {
			files: map[string]string{
				"all.yaml":     flux("infra", "") + flux("shop", "dependsOn: [{name: infra}]") + release("a", "cni", "") + release("a", "dns", "dependsOn: [{name: cni}]"),
				"infra/a.yaml": flux("db", "healthChecks: [{kind: HelmRelease, namespace: a, name: dns}]"),
				"db/a.yaml":    release("a", "db", ""), "shop/a.yaml": release("a", "shop", ""),
			},
			want: []string{"cni db", "dns", "shop"},
		},
		"a child that depends on its parent": {
			files: map[string]string{
				"all.yaml": flux("infra", ""), "infra/a.yaml": release("a", "cni", "") + flux("shop", "dependsOn: [{name: infra}]"), "shop/a.yaml": release("a", "shop", ""),
			},
			want:     []string{"cni", "shop"},
			warnings: []string{"what comes after Kustomization flux/infra is not placed after Kustomization flux/shop"},
		},
		"clusters add up": {
			files: map[string]string{
				"dev/all.yaml": flux("a", "") + flux("b", "dependsOn: [{name: a}]"), "prod/all.yaml": flux("b", "") + flux("c", "dependsOn: [{name: b}]"),
				"a/a.yaml": release("x", "a", ""), "b/a.yaml": release("x", "b", ""), "c/a.yaml": release("x", "c", ""),
			},
			want: []string{"a", "b", "c"},
		},
		"Flux's objects from a cluster": {
			files: map[string]string{"all.yaml": flux("infra", "") + flux("apps", "dependsOn: [{name: infra}]") +
				peerYAML("HelmRelease", "a", "cni", "labels: {kustomize.toolkit.fluxcd.io/name: infra, kustomize.toolkit.fluxcd.io/namespace: flux}", "")},
			want:     []string{"cni", "apps"},
			warnings: []string{"the input lacks the path of Kustomization flux/apps"},
		},
		"an absent namesake": {
			files:    map[string]string{"all.yaml": release("a", "redis", "dependsOn: [{name: redis, namespace: b}]")},
			want:     []string{"redis"},
			warnings: []string{"depends on HelmRelease b/redis, which is not in the input", "is not placed after HelmRelease b/redis"},
		},
		"a condition, and another cluster": {
			files: map[string]string{"all.yaml": release("a", "db", "") + release("a", "web", "dependsOn: [{name: db, readyExpr: 'true'}]") +
				release("a", "edge", "kubeConfig: {secretRef: {name: far-kubeconfig}}, dependsOn: [{name: db}]")},
			want:     []string{"db edge", "web"},
			warnings: []string{"by a readyExpr", "HelmRelease a/edge depends on HelmRelease a/db, across the clusters far, in-cluster"},
		},
		"waves order the children of one parent": {
			files: map[string]string{
				"root.yaml":    argo("infra", 1, "source: {path: infra}") + argo("apps", 2, "source: {path: apps}"),
				"infra/a.yaml": argo("cert-manager", 5, "") + argo("cni", 0, ""), "apps/a.yaml": argo("shop", 0, ""),
			},
			want: []string{"cni infra", "cert-manager", "apps shop"},
		},
		"Applications from a cluster": {
			files: map[string]string{"all.yaml": argo("infra", 1, "") + argo("shop", 2, "") + peerYAML("Application", "argocd", "certs",
				`annotations: {argocd.argoproj.io/sync-wave: "5", argocd.argoproj.io/tracking-id: "infra:argoproj.io/Application:argocd/certs"}`, "")},
			want: []string{"certs infra", "shop"},
		},
		"a parent whose path is elsewhere": {
			files:    map[string]string{"all.yaml": argo("infra", 1, "source: {path: infra}") + argo("shop", 2, "")},
			want:     []string{"infra", "shop"},
			warnings: []string{"the input lacks the path of infra"},
		},
		"Argo CD's own cluster under both names": {
			files: map[string]string{"all.yaml": argo("db", 1, "destination: {name: in-cluster}") + argo("shop", 2, "destination: {server: 'https://kubernetes.default.svc'}")},
			want:  []string{"db", "shop"},
		},
		"a cluster by name and by server": {
			files:    map[string]string{"all.yaml": argo("db", 1, "destination: {name: prod}") + argo("shop", 2, "destination: {server: 'https://prod.example'}")},
			want:     []string{"db", "shop"},
			warnings: []string{"across the destinations https://prod.example, prod"},
		},
		"one cluster after another": {
			files: map[string]string{"all.yaml": argo("dev-db", 1, "destination: {name: dev}") + argo("dev-shop", 2, "destination: {name: dev}") +
				argo("prod-db", 3, "destination: {name: prod}")},
			want:     []string{"db", "shop"},
			warnings: []string{"across the destinations dev, prod"},
		},
		"an ApplicationSet between waves": {
			files: map[string]string{"all.yaml": argo("db", 1, "") + argo("shop", 3, "") +
				strings.Replace(argo("addons", 2, "template: {metadata: {name: '{{name}}'}}"), "Application", "ApplicationSet", 1)},
			want:     []string{"db", "shop"},
			warnings: []string{"ApplicationSet argocd/addons generates its objects at run time"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, root := NewWithT(t), t.TempDir()
			for path, text := range test.files {
				g.Expect(os.MkdirAll(filepath.Dir(filepath.Join(root, path)), 0o750)).To(Succeed())
				g.Expect(os.WriteFile(filepath.Join(root, path), []byte(text), 0o600)).To(Succeed())
			}
			result := execute(t, "", "strata", "import", "-f", root, "-o", "json")
			g.Expect(result.Status).To(Equal(exitFine), result.Err)
			g.Expect(termsOf(t, result.Out)).To(Equal(test.want))
			g.Expect(strings.Count(result.Err, "\n")).To(Equal(len(test.warnings)), result.Err)
			for _, warning := range test.warnings {
				g.Expect(result.Err).To(ContainSubstring(warning))
			}
		})
	}
}

func TestImportKeepsANameFromCatchingOtherHelmReleases(t *testing.T) {
	const needs = ", dependsOn: [{name: redis, namespace: db}]"
	result := importOf(t, peerYAML("HelmRelease", "db", "redis", "", "")+
		peerYAML("HelmRelease", "db", "cache", "", "chartRef: {kind: OCIRepository, name: chart}"+needs)+
		peerYAML("HelmRelease", "web", "sessions", "", "releaseName: redis"+needs)+
		"---\n{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {namespace: db, name: chart}, spec: {url: 'oci://example.com/redis'}}\n")
	NewWithT(t).Expect(result.Out).To(ContainSubstring("  match:\n  - name: redis\n    namespace: db\n  notMatch:\n  - name: cache\n  priority: 100\n"))
}

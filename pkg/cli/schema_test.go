package cli

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"strata.dev/strata/internal/manifest"
)

func TestFilesAreRefusedExactlyWhereTheAPIServerRefusesThem(t *testing.T) {
	const app = "catalog: a, name: b, namespace: c, version: "
	for kind, specs := range map[string][]string{
		"App": {
			app + "1.2.3", app + "1.10", app + "2.0", app + "''", app + "null", app + "2024-05-01", app + "off", app + "1e3", app + "'1.10'",
			app + "x, extraconfigs: []", app + "x, wait: no", app + "x, wait: 'false'", app + "x, backend: argo", app + "x, backend: null",
			app + "x, install: {timeout: 1h}", app + "x, install: {timeout: 1m30.5s}", app + "x, install: {timeout: null}",
			app + "x, kubeConfig: {context: {}}", app + "x, config: {secret: {name: a}}", app + "x, config: {secret: null}",
			app + "x, values: {a: [1, {b: null}]}", app + "x, values: [a]", app + "x, serviceAccountName: A",
			app + "x, extraConfigs: [{name: a, namespace: b}, {name: a, namespace: b, kind: configMap}]",
			app + "x, extraConfigs: [{name: a, namespace: b}, {name: a, namespace: b, kind: secret}]",
			app + "x, extraConfigs: [{name: a, namespace: b, priority: 0}]", app + "x, extraConfigs: [{name: a, namespace: b, priority: 150.0}]",
			app + "x, extraConfigs: [null]", app + "x, dependencies: {requiresOneOf: [[]]}", app + "x, dependencies: {requiresOneOf: [a]}",
			app + "x, dependencies: {requiresDeployed: ['a@>=1 <2']}", app + "x, dependencies: {conflictsWith: [a b]}",
		},
		"Catalog": {"", "storage: {URL: ''}", "storage: {url: x}", "storage: {URL: x}", "repositories: []", "repositories: [{URL: x}]"},
		"AppPriority": {
			"", "priority: -1", "priority: 1.5", "priority: '1'",
			"priority: 1, match: [{}]", "priority: 1, match: [{name: null}]", "priority: 1, match: [{name: ''}]", "priority: 1, match: []",
			"priority: 1, match: [{selector: {matchExpressions: [{key: a}]}}]", "priority: 1, expect: {minApps: -1}",
			"priority: 1, stabilisationDelay: 0", "priority: 1, stabilisationDelay: '0'", "priority: 1, stabilisationDelay: 1d",
			"priority: 1, maxWait: 0s", "priority: 1, maxWait: 1h30m", "priority: 1, maxWait: 99999999999h",
			"priority: 1, strategy: {batchSize: 2}", "priority: 1, strategy: {type: InBatches, batchSize: 2}",
			"priority: 1, strategy: {clusters: 0}", "priority: 1, strategy: {clusters: '2'}", "priority: 1, strategy: {clusters: true}",
			"priority: 1, strategy: {clusters: 100%}", "priority: 1, strategy: {clusters: 101%}",
		},
	} {
		group := "application.giantswarm.io"
		if kind == "AppPriority" {
			group = "apppriority." + group
		}
		for _, spec := range specs {
			t.Run(kind+" "+spec, func(t *testing.T) {
				g := NewWithT(t)
				text := "apiVersion: " + group + "/v1alpha1\nkind: " + kind + "\nmetadata: {name: a, namespace: default}\nspec: {" + spec + "}\n"
				object := &unstructured.Unstructured{}
				g.Expect(yaml.Unmarshal([]byte(text), object)).To(Succeed())
				refusal := testCluster(t).Client.Create(t.Context(), object, client.DryRunAll, client.FieldValidation("Strict"))

				set, err := manifest.Read([]string{manifest.Stdin}, strings.NewReader(text), "default")
				g.Expect(err).NotTo(HaveOccurred())
				g.Expect(len(set.Problems) > 0).To(Equal(refusal != nil), "the server says %v, and the reader %v", refusal, set.Problems)
			})
		}
	}
}

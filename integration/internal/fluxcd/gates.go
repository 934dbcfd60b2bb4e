package fluxcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/engine"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/internal/ordered"
)

// InstallGates installs the admission policies of Strata's chart, for a Strata in one namespace that orders the others.
// It labels those, and returns the policies once they are in effect. The cluster needs the option AdmissionPolicies.
func InstallGates(ctx context.Context, cluster *localcluster.Cluster, strata string, namespaces ...string) ([]client.Object, error) {
	policies, err := renderGates(ctx, cluster, strata, namespaces)
	for _, policy := range policies {
		err = cmp.Or(err, cluster.Client.Create(ctx, policy))
	}
	for _, namespace := range namespaces {
		err = cmp.Or(err, LabelNamespace(ctx, cluster, namespace, "true"))
	}
	if err != nil {
		return nil, fmt.Errorf("installing the admission policies: %w", err)
	}
	return policies, wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, harness.Patience, true, func(ctx context.Context) (bool, error) {
		return holds(ctx, cluster, strata, namespaces[len(namespaces)-1]), nil
	})
}

// LabelNamespace sets the label that has a namespace's HelmReleases ordered.
func LabelNamespace(ctx context.Context, cluster *localcluster.Cluster, namespace, value string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q}}}`, ordered.NamespaceLabel, value)
	return cluster.Client.Patch(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, client.RawPatch(types.MergePatchType, patch))
}

func renderGates(ctx context.Context, cluster *localcluster.Cluster, strata string, watched []string) (policies []client.Object, _ error) {
	root, rootErr := localcluster.RepositoryRoot()
	mapping, mappingErr := cluster.Client.RESTMapper().RESTMapping(schema.GroupKind{Group: "admissionregistration.k8s.io", Kind: "MutatingAdmissionPolicy"})
	chart, err := loader.Load(filepath.Join(root, "helm", "strata"))
	if err := errors.Join(rootErr, mappingErr, err); err != nil {
		return nil, err
	}
	chart.Templates = slices.DeleteFunc(chart.Templates, func(f *common.File) bool {
		return !strings.HasSuffix(f.Name, ".tpl") && f.Name != "templates/helmreleases.yaml"
	})
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.APIVersions = common.VersionSet{mapping.GroupVersionKind.GroupVersion().String() + "/" + mapping.GroupVersionKind.Kind}
	rendered, err := engine.Engine{}.RenderWithContext(ctx, chart, common.Values{
		"Values":  map[string]any{"helmReleases": map[string]any{"enabled": true}, "watchNamespaces": watched},
		"Release": map[string]any{"Name": "strata", "Namespace": strata}, "Capabilities": capabilities,
	})
	if err != nil {
		return nil, err
	}
	for _, text := range strings.Split(rendered["strata/templates/helmreleases.yaml"], "\n---")[1:] {
		policy := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(text), policy); err != nil {
			return nil, err
		}
		policies = append(policies, policy)
	}
	return policies, nil
}

// holds reports whether both policies are in effect. Only an edit shows that of the second, so it leaves a source behind.
func holds(ctx context.Context, cluster *localcluster.Cluster, strata, namespace string) bool {
	named, hourly := metav1.ObjectMeta{Namespace: namespace, Name: "probe"}, metav1.Duration{Duration: time.Hour}
	hr := &helmv2.HelmRelease{ObjectMeta: named, Spec: helmv2.HelmReleaseSpec{
		Interval: hourly, ChartRef: &helmv2.CrossNamespaceSourceReference{Kind: sourcev1.OCIRepositoryKind, Name: "probe"},
	}}
	source := &sourcev1.OCIRepository{ObjectMeta: named, Spec: sourcev1.OCIRepositorySpec{URL: "oci://127.0.0.1:1/probe", Interval: hourly, Suspend: true}}
	resume := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q}},"spec":{"suspend":null}}`, ordered.OrderedByLabel, strata)
	c := cluster.Client
	return c.Create(ctx, hr, client.DryRunAll) == nil && len(hr.Spec.DependsOn) > 0 && client.IgnoreAlreadyExists(c.Create(ctx, source)) == nil &&
		c.Patch(ctx, source, client.RawPatch(types.MergePatchType, resume), client.DryRunAll) == nil && source.Annotations[ordered.HeldAnnotation] != ""
}

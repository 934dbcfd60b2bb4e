package main

import (
	"bytes"
	"fmt"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/integration/internal/charts"
)

const (
	appNamespace       = "fleet"
	releaseNamespace   = "workloads"
	unrelatedNamespace = "unrelated"
	layerLabel         = "layer"
	catalogName        = "bench"
	valuesName         = "values"

	unrelatedSecrets    = 5000
	unrelatedSecretSize = 64 << 10
)

func (a app) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: appNamespace, Name: a.name, Labels: map[string]string{appv1.ClusterLabel: a.cluster, layerLabel: a.layer},
	}
}

func (a app) values() *apiextensionsv1.JSON {
	if a.delay == 0 {
		return nil
	}
	return &apiextensionsv1.JSON{Raw: fmt.Appendf(nil, `{"delay": %q}`, a.delay)}
}

func (a app) kubeConfigSecret() string { return a.cluster + "-kubeconfig" }

func (b *bench) secretOf(a app) client.Object {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: appNamespace, Name: a.kubeConfigSecret()}, Data: map[string][]byte{"value": b.cluster.Kubeconfig},
	}
}

func (b *bench) asApp(a app) client.Object {
	app := &appv1.App{ObjectMeta: a.meta(), Spec: appv1.AppSpec{
		Catalog: catalogName, Name: b.chart.Name, Version: b.chart.Version, Namespace: releaseNamespace, Values: a.values(),
	}}
	if b.load == heavy {
		app.Spec.Install.Timeout = "60m" // The first waits for the last.
	}
	if b.load == sharedValues {
		app.Spec.ExtraConfigs = []appv1.ExtraConfig{{Name: valuesName, Namespace: appNamespace}}
	}
	return app
}

func (b *bench) asHelmRelease(a app) client.Object {
	release := &helmv2.HelmRelease{ObjectMeta: a.meta(), Spec: helmv2.HelmReleaseSpec{
		Interval: metav1.Duration{Duration: time.Hour},
		Chart: &helmv2.HelmChartTemplate{Spec: helmv2.HelmChartTemplateSpec{
			Chart: b.chart.Name, Version: b.chart.Version,
			SourceRef: helmv2.CrossNamespaceObjectReference{Kind: sourcev1.HelmRepositoryKind, Name: catalogName},
		}},
		KubeConfig:  &fluxmeta.KubeConfigReference{SecretRef: &fluxmeta.SecretKeyReference{Name: a.kubeConfigSecret()}},
		ReleaseName: a.name, TargetNamespace: releaseNamespace, StorageNamespace: releaseNamespace,
		Values: a.values(),
	}}
	if b.load == heavy {
		release.Spec.Timeout = &metav1.Duration{Duration: time.Hour}
	}
	if b.load == sharedValues {
		release.Spec.ValuesFrom = []helmv2.ValuesReference{{Kind: "ConfigMap", Name: valuesName}}
	}
	for _, before := range a.after {
		if !b.kind.isOrdered() {
			release.Spec.DependsOn = append(release.Spec.DependsOn, helmv2.DependencyReference{Name: before.name})
		}
	}
	return release
}

// surroundings returns what exists before the clock starts.
func (b *bench) surroundings(repositoryURL string) []client.Object {
	var objects []client.Object
	for _, cluster := range b.fleet {
		objects = append(objects, b.secretOf(cluster[0][0]))
	}
	if b.load == sharedValues {
		objects = append(objects, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: appNamespace, Name: valuesName}, Data: map[string]string{"values.yaml": charts.ManyMaps()},
		})
	}
	named := metav1.ObjectMeta{Namespace: appNamespace, Name: catalogName}
	if b.kind.hasHelmReleases() {
		objects = append(objects, &sourcev1.HelmRepository{ObjectMeta: named, Spec: sourcev1.HelmRepositorySpec{
			URL: repositoryURL, Interval: metav1.Duration{Duration: time.Hour},
		}})
	}
	objects = append(objects, &appv1.Catalog{ObjectMeta: named, Spec: appv1.CatalogSpec{
		Repositories: []appv1.Repository{{Type: "helm", URL: repositoryURL}},
	}})
	for i, members := range b.fleet[0] {
		layer := members[0].layer
		objects = append(objects, &priorityv1.AppPriority{
			ObjectMeta: metav1.ObjectMeta{Name: layer},
			Spec:       priorityv1.AppPrioritySpec{Priority: int32(i + 1), Match: []priorityv1.Term{{Name: layer + "-*"}}},
		})
	}
	if b.kind == crowded {
		data := bytes.Repeat([]byte{'x'}, unrelatedSecretSize)
		for i := range unrelatedSecrets {
			objects = append(objects, &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Namespace: unrelatedNamespace, Name: fmt.Sprint("secret-", i)},
				Data:       map[string][]byte{"data": data},
			})
		}
	}
	return objects
}

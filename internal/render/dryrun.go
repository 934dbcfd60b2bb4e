package render

import (
	"io"
	"net/http"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	kubefake "helm.sh/helm/v4/pkg/kube/fake"
	"helm.sh/helm/v4/pkg/postrenderer"
	"helm.sh/helm/v4/pkg/release"
	rcommon "helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	"k8s.io/client-go/rest"

	"strata.dev/strata/internal/patches"
)

// dryRun returns a Helm revision from a dry run of Helm's install or upgrade, which modifies the chart and the values.
// Carrying the revision out is left to the deployer, because Helm's actions can neither be resumed nor cancelled.
func dryRun(c *chart.Chart, values map[string]any, r Revision, patch patches.PostRenderer, cluster http.RoundTripper) (*releasev1.Release, error) {
	config := action.NewConfiguration()
	config.RESTClientGetter = lookups{config: &rest.Config{Host: "http://cluster", Transport: cluster, QPS: -1}}
	config.KubeClient = &kubefake.PrintingKubeClient{Out: io.Discard}
	config.Releases = storage.Init(driver.NewMemory())
	config.Capabilities = &common.Capabilities{APIVersions: r.APIVersions, KubeVersion: r.KubeVersion, HelmVersion: common.DefaultCapabilities.HelmVersion}
	var post postrenderer.PostRenderer
	if len(patch) > 0 {
		post = patch
	}

	var rendered release.Releaser
	var err error
	if r.Upgrade {
		// Of the history, an upgrade's templates see only the revision's number.
		previous := &releasev1.Release{Name: r.Name, Namespace: r.Namespace, Version: r.Version - 1, Info: &releasev1.Info{
			Status: rcommon.StatusDeployed, FirstDeployed: r.FirstDeployed,
		}}
		if err := config.Releases.Create(previous); err != nil {
			return nil, err
		}
		upgrade := action.NewUpgrade(config)
		upgrade.Namespace, upgrade.DryRunStrategy, upgrade.ResetValues = r.Namespace, action.DryRunServer, true
		upgrade.PostRenderer = post
		rendered, err = upgrade.Run(r.Name, c, values)
	} else {
		install := action.NewInstall(config)
		install.ReleaseName, install.Namespace = r.Name, r.Namespace
		install.DryRunStrategy, install.SkipCRDs, install.PostRenderer = action.DryRunServer, true, post
		rendered, err = install.Run(c, values)
	}
	if err != nil {
		return nil, err
	}
	return rendered.(*releasev1.Release), nil // Both actions make no other type.
}

// makeIntegers turns whole numbers into ints, as chart-operator passes them, and returns the value.
// A template prints a float64 of seven digits with an exponent, and cannot give one to %d.
func makeIntegers(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key, member := range v {
			v[key] = makeIntegers(member)
		}
	case []any:
		for i, member := range v {
			v[i] = makeIntegers(member)
		}
	case float64:
		if v > -1<<63 && v < 1<<63 && float64(int(v)) == v {
			return int(v)
		}
	}
	return value
}

// lookups leads the template function lookup to the cluster. A dry run that has its capabilities asks for nothing else.
type lookups struct {
	action.RESTClientGetter
	config *rest.Config
}

func (l lookups) ToRESTConfig() (*rest.Config, error) { return l.config, nil }

package helm

import (
	"io"
	"log/slog"
	"maps"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/common"
	kubefake "helm.sh/helm/v4/pkg/kube/fake"
	"helm.sh/helm/v4/pkg/release"
	rcommon "helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	"k8s.io/client-go/rest"

	"strata.dev/strata/pkg/backend"
)

// render returns the release's next Helm revision, from a dry run of Helm's install or upgrade. It writes nothing.
// Carrying the revision out is left to the operation, because Helm's actions can neither be resumed nor cancelled.
func (op *operation) render(change backend.Change) (*releasev1.Release, error) {
	config, err := op.configuration()
	if err != nil {
		return nil, err
	}
	version, labels := 1, map[string]string{}
	if latest := op.history.latest(); latest != nil {
		version = latest.version + 1
	}
	var rendered release.Releaser
	values := withIntegers(change.Values).(map[string]any)
	if running := op.history.running; running == nil {
		install := action.NewInstall(config)
		install.ReleaseName, install.Namespace = op.Key.Name, op.Key.Namespace
		install.DryRunStrategy, install.SkipCRDs = action.DryRunServer, true
		rendered, err = install.RunWithContext(op.ctx, change.Chart.Helm(), values)
	} else {
		// Of the history, an upgrade's templates see only the revision's number.
		previous := &releasev1.Release{Name: op.Key.Name, Namespace: op.Key.Namespace, Version: version - 1, Info: &releasev1.Info{
			Status: rcommon.StatusDeployed, FirstDeployed: running.release.Info.FirstDeployed,
		}}
		if err := config.Releases.Create(previous); err != nil {
			return nil, err
		}
		maps.Copy(labels, op.history.latest().release.Labels)
		upgrade := action.NewUpgrade(config)
		upgrade.Namespace, upgrade.DryRunStrategy, upgrade.ResetValues = op.Key.Namespace, action.DryRunServer, true
		rendered, err = upgrade.RunWithContext(op.ctx, op.Key.Name, change.Chart.Helm(), values)
	}
	if err != nil {
		return nil, err
	}
	next := rendered.(*releasev1.Release) // Both actions make no other type.
	// The record has the values as they are hashed. An integer beyond 2^53 is spelt differently.
	next.Version, next.Labels, next.Config = version, labels, change.Values
	return next, nil
}

// withIntegers returns a copy of the value in which whole numbers are ints, as chart-operator passes them.
// A template prints a float64 of seven digits with an exponent, and cannot give one to %d.
func withIntegers(value any) any {
	switch v := value.(type) {
	case map[string]any:
		copied := make(map[string]any, len(v))
		for key, member := range v {
			copied[key] = withIntegers(member)
		}
		return copied
	case []any:
		copied := make([]any, len(v))
		for i, member := range v {
			copied[i] = withIntegers(member)
		}
		return copied
	case float64:
		if v > -1<<63 && v < 1<<63 && float64(int(v)) == v {
			return int(v)
		}
	}
	return value
}

// configuration returns what a dry run needs, with the capabilities that the cluster has now.
func (op *operation) configuration() (*action.Configuration, error) {
	apis, err := op.Target.APIs(op.ctx)
	if err != nil {
		return nil, err
	}
	version, err := op.Target.Version(op.ctx)
	if err != nil {
		return nil, err
	}
	// Helm's log repeats its errors, and those can quote values before anyone has redacted them.
	config := action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))
	config.RESTClientGetter = lookups{config: op.Target.Config()}
	config.KubeClient = &kubefake.PrintingKubeClient{Out: io.Discard}
	config.Releases = storage.Init(driver.NewMemory())
	config.Releases.SetLogger(slog.DiscardHandler)
	config.Capabilities = &common.Capabilities{
		APIVersions: apis.Versions,
		KubeVersion: common.KubeVersion{Version: version.GitVersion, Major: version.Major, Minor: version.Minor},
		HelmVersion: common.DefaultCapabilities.HelmVersion,
	}
	return config, nil
}

// lookups leads the template function lookup to the cluster, with the App's rights. A dry run that has its
// capabilities asks for nothing else.
type lookups struct {
	action.RESTClientGetter
	config *rest.Config
}

func (l lookups) ToRESTConfig() (*rest.Config, error) { return l.config, nil }

package flux

import (
	"cmp"
	"maps"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/apis/kustomize"
	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/backend"
)

const (
	// interval is long because Strata asks for whatever it needs at once.
	interval = time.Hour
	// retryInterval is as long: the deployer's backoff asks for the retries.
	retryInterval = interval
)

// helmReleaseFor returns the HelmRelease that delivers a change.
//
// It has no owner reference: garbage collection would uninstall the release out of turn, or against the
// App's deletion policy.
func helmReleaseFor(release backend.Release, change backend.Change, chart objectID) *helmv2.HelmRelease {
	app, key := release.App, helmReleaseKey(release.App)
	crds := helmv2.CreateReplace
	if app.Spec.Install.SkipCRDs {
		crds = helmv2.Skip
	}
	// Flux's default strategy gives up for good after one failure, and its remedies roll back or uninstall.
	const retry = string(helmv2.ActionStrategyRetryOnFailure)

	hr := &helmv2.HelmRelease{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   key.Namespace,
			Name:        key.Name,
			Labels:      release.Owner().Labels(),
			Annotations: map[string]string{revisionAnnotation: string(change.Revision)},
		},
		Spec: helmv2.HelmReleaseSpec{
			// With a chart template, helm-controller would edit one HelmChart in place, and could read it back
			// from a stale cache: the old chart would then go out with the new values.
			ChartRef:         &helmv2.CrossNamespaceSourceReference{Kind: chart.kind, Namespace: chart.key.Namespace, Name: chart.key.Name},
			Interval:         metav1.Duration{Duration: interval},
			ReleaseName:      release.Key.Name,
			TargetNamespace:  release.Key.Namespace,
			StorageNamespace: release.Key.Namespace,
			MaxHistory:       new(backend.HistoryLimit),
			Install: &helmv2.Install{
				Timeout:              timeout(app.Spec.Install.Timeout),
				Strategy:             &helmv2.InstallStrategy{Name: retry, RetryInterval: &metav1.Duration{Duration: retryInterval}},
				CRDs:                 crds,
				DisableWait:          !change.Wait,
				DisableTakeOwnership: !app.Spec.TakeOwnership,
				// An uninstall that Strata did not finish leaves a record behind.
				Replace: true,
			},
			Upgrade: &helmv2.Upgrade{
				Timeout:                 timeout(app.Spec.Upgrade.Timeout),
				Strategy:                &helmv2.UpgradeStrategy{Name: retry, RetryInterval: &metav1.Duration{Duration: retryInterval}},
				CRDs:                    crds,
				DisableWait:             !change.Wait,
				DisableTakeOwnership:    !app.Spec.TakeOwnership,
				ChartNameChangeStrategy: helmv2.ChartNameChangeStrategyInPlaceUpdate,
			},
			Uninstall: uninstallOptions(app),
			// A bundle that waited for its children would wait for itself: they lie in later layers.
			HealthCheckExprs: []kustomize.CustomHealthCheck{{
				APIVersion:             appv1.GroupVersion.String(),
				Kind:                   "App",
				HealthCheckExpressions: kustomize.HealthCheckExpressions{Current: "true"},
			}},
		},
	}
	if shard := app.Labels[appv1.ShardLabel]; shard != "" {
		hr.Labels[appv1.ShardLabel] = shard
	}
	if change.Snapshot != "" {
		hr.Spec.ValuesFrom = []helmv2.ValuesReference{{Kind: "Secret", Name: change.Snapshot, ValuesKey: backend.SnapshotKey}}
	}
	if change.Redeploy != "" {
		hr.Annotations[redeployAnnotation] = change.Redeploy
	}
	setPatches(hr, release, change)
	setAccess(hr, release)
	return hr
}

// uninstallOptions leave the waiting to Strata, which needs the history for it. Flux would wait for a bundle's
// children, and would forget a release whose objects outlast its timeout.
func uninstallOptions(app *appv1.App) *helmv2.Uninstall {
	return &helmv2.Uninstall{
		Timeout:             timeout(app.Spec.Uninstall.Timeout),
		DisableWait:         true,
		KeepHistory:         true,
		DeletionPropagation: new("background"),
	}
}

// setAccess tells the HelmRelease how to reach the release's cluster, and as whom.
func setAccess(hr *helmv2.HelmRelease, release backend.Release) {
	hr.Spec.ServiceAccountName, hr.Spec.KubeConfig = release.ServiceAccount, nil
	delete(hr.Annotations, kubeConfigAnnotation)
	if release.KubeConfig.Name == "" {
		return
	}
	ref := &fluxmeta.SecretKeyReference{Name: release.KubeConfig.Name, Key: release.KubeConfigKey}
	if needsKubeConfigCopy(release) {
		ref.Name = kubeConfigCopyKey(release.App).Name
		metav1.SetMetaDataAnnotation(&hr.ObjectMeta, kubeConfigAnnotation, release.KubeConfig.String())
	}
	hr.Spec.KubeConfig = &fluxmeta.KubeConfigReference{SecretRef: ref}
}

// timeout rounds up to what Flux's schema can spell.
func timeout(t appv1.Timeout) *metav1.Duration {
	return &metav1.Duration{Duration: max(t.Duration(), time.Millisecond)}
}

// updated returns the live HelmRelease with the wanted spec and metadata. Other people's metadata stays.
func updated(live, wanted *helmv2.HelmRelease) *helmv2.HelmRelease {
	hr := live.DeepCopy()
	if hr.Spec = wanted.Spec; appliesClientSide(live) {
		applyClientSide(hr)
	}
	delete(hr.Labels, appv1.ShardLabel)
	delete(hr.Annotations, pausedAnnotation)
	delete(hr.Annotations, kubeConfigAnnotation)
	maps.Copy(hr.Labels, wanted.Labels)
	for key, value := range wanted.Annotations {
		metav1.SetMetaDataAnnotation(&hr.ObjectMeta, key, value)
	}
	return hr
}

func appliesClientSide(hr *helmv2.HelmRelease) bool {
	return hr.GetUpgrade().ServerSideApply == helmv2.ServerSideApplyDisabled
}

func applyClientSide(hr *helmv2.HelmRelease) {
	hr.Spec.Install.ServerSideApply, hr.Spec.Upgrade.ServerSideApply = new(false), helmv2.ServerSideApplyDisabled
}

// releaseOf returns the release that a HelmRelease manages.
func releaseOf(hr *helmv2.HelmRelease) types.NamespacedName {
	return types.NamespacedName{Namespace: hr.GetStorageNamespace(), Name: hr.GetReleaseName()}
}

// releaseIDOf is equal for HelmReleases that manage one release through the same kubeconfig Secret, or none.
func releaseIDOf(hr *helmv2.HelmRelease) string {
	cluster := ""
	if kubeConfig := hr.Spec.KubeConfig; kubeConfig != nil {
		cluster = "unknown"
		if kubeConfig.SecretRef != nil {
			cluster = cmp.Or(hr.Annotations[kubeConfigAnnotation], hr.Namespace+"/"+kubeConfig.SecretRef.Name)
		}
	}
	return cluster + " " + releaseOf(hr).String()
}

// releaseID returns what releaseIDOf returns for the release's HelmRelease.
func releaseID(release backend.Release) string {
	if release.KubeConfig.Name == "" {
		return " " + release.Key.String()
	}
	return release.KubeConfig.String() + " " + release.Key.String()
}

// chartOf returns the source that a HelmRelease refers to, or the zero objectID.
func chartOf(hr *helmv2.HelmRelease) objectID {
	if hr == nil || hr.Spec.ChartRef == nil {
		return objectID{}
	}
	ref := hr.Spec.ChartRef
	return objectID{ref.Kind, types.NamespacedName{Namespace: cmp.Or(ref.Namespace, hr.Namespace), Name: ref.Name}}
}

// belongsTo reports whether the HelmRelease is the one that Strata made for the release's App.
func belongsTo(hr *helmv2.HelmRelease, release backend.Release) bool {
	return hr != nil && backend.OwnerIn(hr.Labels) == release.Owner() && releaseOf(hr) == release.Key
}

package v1alpha1

// Labels that Strata reads.
const (
	// ClusterLabel names the cluster that an App belongs to.
	ClusterLabel = "giantswarm.io/cluster"
	// BundleLabel names the release of the bundle that created an App.
	BundleLabel = "giantswarm.io/managed-by"
	// ShardLabel assigns an App to the deployer started with the same --shard.
	ShardLabel = "sharding.fluxcd.io/key"
	// CatalogVisibilityLabel, set to "internal", marks a Catalog whose repositories have no index.
	CatalogVisibilityLabel = "application.giantswarm.io/catalog-visibility"
)

// Labels that Strata puts on what it writes for an App: Helm's release records, HelmReleases and values snapshots.
const (
	// OwnerLabel holds the App's name, or a digest of it where the name is too long for a label.
	OwnerLabel = "strata.dev/owner"
	// OwnerNamespaceLabel holds the App's namespace.
	OwnerNamespaceLabel = "strata.dev/owner-namespace"
)

// BackendLabel names, on Helm's release records, the backend of the App that they are marked with.
const BackendLabel = "strata.dev/backend"

// Strata's own annotations.
const (
	// ApprovedAnnotation approves one revision of an App that has autoUpgrade off.
	ApprovedAnnotation = "strata.dev/approved"
	// OverrideAnnotation lets one revision past its dependencies, gates, batches, stages and windows.
	OverrideAnnotation = "strata.dev/override"
	// ApprovedAtAnnotation and OverrideAtAnnotation renew an approval or an override that is spent. Any new value will do.
	ApprovedAtAnnotation = "strata.dev/approved-at"
	OverrideAtAnnotation = "strata.dev/override-at"
	// RedeployAnnotation has the desired revision delivered again each time that it gets a new value.
	RedeployAnnotation = "strata.dev/redeploy"
	// DriftAnnotation, set to "Ignore" on an object of a release, leaves that object out of drift checks.
	DriftAnnotation = "strata.dev/drift"
	// PausedAnnotation, set to "true" on an App or a ClusterLayers, stops installs, upgrades and uninstalls.
	PausedAnnotation = "strata.dev/paused"
)

// Annotations of Giant Swarm's app platform that Strata honours.
const (
	AppOperatorPausedAnnotation         = "app-operator.giantswarm.io/paused"
	AppOperatorCordonUntilAnnotation    = "app-operator.giantswarm.io/cordon-until"
	AppOperatorCordonReasonAnnotation   = "app-operator.giantswarm.io/cordon-reason"
	DependsOnAnnotation                 = "app-operator.giantswarm.io/depends-on"
	DependsOnHelmReleaseAnnotation      = "app-operator.giantswarm.io/depends-on-helmrelease"
	ChartOperatorPausedAnnotation       = "chart-operator.giantswarm.io/paused"
	ChartOperatorCordonUntilAnnotation  = "chart-operator.giantswarm.io/cordon-until"
	ChartOperatorCordonReasonAnnotation = "chart-operator.giantswarm.io/cordon-reason"
)

// Finalizer keeps an App until its release has been uninstalled or let go.
const Finalizer = "strata.dev/release"

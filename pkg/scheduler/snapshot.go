package scheduler

import (
	"time"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/window"
	"strata.dev/strata/pkg/pause"
	"strata.dev/strata/pkg/policy"
)

// Snapshot is all that the scheduler knows of one cluster. Decide does not modify it.
type Snapshot struct {
	Cluster types.NamespacedName
	Layers  policy.Layers
	// Windows are those that cover the cluster.
	Windows window.Set
	// Apps are in a fixed order, which is the order of names in messages.
	Apps []App
	// Unwritten are the Apps that an AppSet has yet to create or update.
	Unwritten []Unwritten
	// Digest changes with any App, its inputs, a policy or a window.
	Digest uint64
	// Paused is set by the annotation on the ClusterLayers.
	Paused bool
	// Tenant is set if no App of the cluster is trusted.
	Tenant bool
	// HelmReleases holds those that a layer expects or an App depends on, as far as they exist.
	HelmReleases map[types.NamespacedName]HelmRelease
	// Previous is the Status of the last Result. It is the scheduler's only memory.
	Previous priorityv1.ClusterLayersStatus
	Settings priorityv1.Settings
	// Turns is what the fleet allows this cluster, in the layers that limit clusters.
	Turns map[policy.Rank]Turn
	// Platform is the cluster of the trusted in-cluster Apps, if this is a tenant's share of that cluster.
	Platform *Snapshot
}

// Unwritten is an App that an AppSet has yet to create or, if it Exists, to update.
type Unwritten struct {
	Key    types.NamespacedName
	Layer  int
	Exists bool
	// Detail names the AppSet. If that cannot write the App, it says why, and Reason is Failed.
	Detail string
	Reason appv1.Reason
}

// HelmRelease is an observed Flux HelmRelease.
type HelmRelease struct {
	// Ready is set if it is Ready at Generation.
	Ready      bool
	Generation int64
	// Managed is set if it delivers one of Strata's own Apps.
	Managed bool
}

// App is a member of a layer as the scheduler sees it. An ordered HelmRelease is named helmrelease/NAME.
type App struct {
	Key types.NamespacedName
	// Chart and Release are the other names that the App goes by.
	Chart, Release   string
	ReleaseNamespace string
	Created, Deleted time.Time
	// KubeConfigSecret leads to the target, and is empty in-cluster. Shard is that of the App's deployer.
	KubeConfigSecret, Shard string
	// Guest is set on a tenant's App in a cluster of trusted ones. Once it is Deployed, its health holds only its like.
	Guest bool
	// ServiceAccount is spec.serviceAccountName.
	ServiceAccount string
	// Layer is an index into Snapshot.Layers, and Policy is the policy that put the App there.
	Layer  int
	Policy string
	// Status is that of an App. A member of another kind has Facts instead.
	Status *appv1.AppStatus
	Facts  *member.Facts
	// Stamp changes when the App is replaced, delivered anew, or recovers.
	Stamp uint64
	// Identity changes only when the App is replaced.
	Identity uint64

	// Stale is set while Status describes an older generation, or older inputs.
	Stale    bool
	Deleting bool
	// Released is set on a deleted App that only others' finalizers keep.
	Released bool
	Bundle   bool
	// Parent is the index of the bundle that holds the App, or NoParent.
	Parent int

	// Manual, NoWait and Orphan are autoUpgrade: false, wait: false and deletionPolicy: Orphan.
	Manual, NoWait, Orphan bool
	Approved, Override     appv1.Revision
	Pause                  pause.Pause

	// Requires lists needs, each of which any one of its alternatives meets.
	Requires  [][]Dependency
	Conflicts []Dependency
	DependsOn []DependsOn
	// FluxDependsOn holds the keys that the HelmReleases in an ordered one's dependsOn would have as members.
	FluxDependsOn []types.NamespacedName
	// ReadyInFlux is set on an ordered HelmRelease that another's dependsOn would not wait for.
	ReadyInFlux bool
	// Rivals are the other Apps, of any cluster, that claim the same release.
	Rivals []Claimant

	// OnFailure and Drift are those of the spec.
	OnFailure appv1.OnFailure
	Drift     appv1.Drift
	// EarlierStages is filled in while the App has an upgrade pending.
	EarlierStages []Counterpart
}

// Counterpart is an App of the same release and chart, on a cluster of an earlier stage.
type Counterpart struct {
	Key, Cluster types.NamespacedName
	// Soak is that of its stage.
	Soak   time.Duration
	Status *appv1.AppStatus
	// Pause is its own, and Paused is set by its cluster or its policy.
	Pause                           pause.Pause
	Paused, Stale, Deleting, NoWait bool
}

// NoParent is the Parent of an App that no bundle holds.
const NoParent = -1

// Dependency is a parsed NAME or NAME@RANGE.
type Dependency struct {
	// Text is the entry as it was written.
	Text string
	Name string
	// Range is nil if any version will do, or if Err is set.
	Range *semver.Constraints
	Err   error
}

// DependsOn is one name in the depends-on annotation.
type DependsOn struct {
	Name string
	// HelmRelease is set if the name may also be that of a HelmRelease in the App's namespace.
	HelmRelease bool
	// Elsewhere is set if an App of that name, in the same namespace, belongs to another cluster.
	Elsewhere bool
}

// Claimant is an App that claims a release.
type Claimant struct {
	Key      types.NamespacedName
	Created  time.Time
	Deleting bool
	Status   *appv1.AppStatus
}

// Package appset works out which Apps the AppSets ask for on a cluster, and which writes bring that about.
package appset

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/glob"
)

// SecretSuffix follows a cluster's name in that of its Secret.
const SecretSuffix = "-kubeconfig" //nolint:gosec // It is part of a name.

// ClusterAPI is the resource whose labels lie over those of a cluster's Secret, in each version that Strata reads.
var ClusterAPI = []schema.GroupVersionResource{
	{Group: "cluster.x-k8s.io", Version: "v1beta2", Resource: "clusters"},
	{Group: "cluster.x-k8s.io", Version: "v1beta1", Resource: "clusters"},
}

// Cluster is a cluster as AppSets see it.
type Cluster struct {
	Key types.NamespacedName
	// Exists is set while it has its Secret, and InClusterAPI while it has a Cluster too.
	Exists, InClusterAPI bool
	Labels               labels.Set
	// Unread says why its labels are not known.
	Unread string
}

// ClusterOf returns the cluster that a Secret stands for, if any.
func ClusterOf(secret metav1.Object) (types.NamespacedName, bool) {
	name, ok := strings.CutSuffix(secret.GetName(), SecretSuffix)
	return types.NamespacedName{Namespace: secret.GetNamespace(), Name: name}, ok && name != ""
}

// Set is a compiled AppSet.
type Set struct {
	*priorityv1.AppSet
	// Faults are what is wrong with it on any cluster.
	Faults []Fault

	// The selectors are nil where they cannot be read. overrides is parallel to the spec's.
	selector  labels.Selector
	overrides []labels.Selector
}

// Fault is something wrong with a field of an AppSet.
type Fault struct {
	// Path leads to the field.
	Path    []string
	Message string
}

// Sets is a list of AppSets, the oldest first.
type Sets []*Set

// Compile compiles the AppSets. The result refers to them, so they must not be modified afterwards.
func Compile(sources []priorityv1.AppSet) Sets {
	sets := make(Sets, len(sources))
	for i := range sources {
		s := &Set{AppSet: &sources[i]}
		s.selector = s.compile(s.Spec.ClusterSelector, "spec")
		for n, override := range s.Spec.Overrides {
			at := []string{"spec", "overrides", strconv.Itoa(n)}
			s.overrides = append(s.overrides, s.compile(override.ClusterSelector, at...))
			if !s.hasEntry(override.App) {
				s.Faults = append(s.Faults, Fault{append(at, "app"), fmt.Sprintf("an override is for %q, which is not among spec.apps", override.App)})
			}
		}
		sets[i] = s
	}
	slices.SortFunc(sets, func(a, b *Set) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return sets
}

func (s *Set) compile(source *metav1.LabelSelector, at ...string) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(cmp.Or(source, &metav1.LabelSelector{}))
	if err != nil {
		s.Faults = append(s.Faults, Fault{slices.Concat(at, []string{"clusterSelector"}), "a clusterSelector cannot be read: " + err.Error()})
		return nil
	}
	return selector
}

func (s *Set) hasEntry(name string) bool {
	return slices.ContainsFunc(s.Spec.Apps, func(e priorityv1.AppSetEntry) bool { return e.Name == name })
}

// MayMatch reports whether a selector of Apps may match one of the AppSet's, on some cluster.
func (s *Set) MayMatch(selector labels.Selector) bool {
	requirements, _ := selector.Requirements()
	return len(s.Spec.Apps) == 0 || slices.ContainsFunc(s.Spec.Apps, func(e priorityv1.AppSetEntry) bool {
		own := labels.Merge(e.Labels, labels.Set{priorityv1.AppSetLabel: s.Name})
		return !slices.ContainsFunc(requirements, func(r labels.Requirement) bool {
			return r.Key() != appv1.ClusterLabel && !Placeholder.MatchString(own[r.Key()]) && !r.Matches(own)
		})
	})
}

// Get returns the AppSet of that name, or nil.
func (sets Sets) Get(name string) *Set {
	if i := slices.IndexFunc(sets, func(s *Set) bool { return s.Name == name }); i >= 0 {
		return sets[i]
	}
	return nil
}

// Seek reports whether any of the AppSets seeks clusters in the namespace.
func (sets Sets) Seek(namespace string) bool {
	return slices.ContainsFunc(sets, func(s *Set) bool { return s.Seeks(namespace) })
}

// Seeks reports whether the AppSet seeks clusters in the namespace.
func (s *Set) Seeks(namespace string) bool { return glob.Index(s.Spec.Namespaces, namespace) >= 0 }

// Selects reports whether the cluster gets the AppSet's Apps. Where that cannot be told it does, with a problem for
// each: a cluster that seemed unselected would have its customers' Apps start early, and its own Apps pruned.
func (s *Set) Selects(c Cluster) bool {
	return c.Exists && s.DeletionTimestamp == nil && s.Seeks(c.Key.Namespace) &&
		(s.selector == nil || c.Unread != "" || s.selector.Matches(c.Labels))
}

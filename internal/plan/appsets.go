package plan

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/appset"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/manifest"
)

// Fleet is what a cluster holds that AppSets are expanded from.
type Fleet struct {
	AppSets []priorityv1.AppSet
	// Secrets and Clusters, those of Cluster API, have only their metadata.
	Secrets, Clusters []metav1.PartialObjectMetadata
}

// Expand returns the Apps that AppSets would create or change, given those that exist. live is nil for files alone.
func Expand(set *manifest.Set, live *Fleet, apps []manifest.App) (written []manifest.App, problems manifest.Problems) {
	e := &expansion{sources: map[string]manifest.AppSet{}, apps: map[types.NamespacedName]*appv1.App{}, selected: map[string]bool{}, live: live != nil}
	live = cmp.Or(live, &Fleet{})
	for i := range live.AppSets {
		e.sources[live.AppSets[i].Name] = manifest.AppSet{AppSet: &live.AppSets[i]}
	}
	for _, source := range set.AppSets {
		e.sources[source.Name] = source
	}
	var all []priorityv1.AppSet
	for _, source := range e.sources {
		all = append(all, *source.AppSet)
	}
	sets, clusters := appset.Compile(all), clustersOf(set, live)
	labelled := map[types.NamespacedName][]*appv1.App{}
	for _, app := range apps {
		e.apps[keys.Of(app)] = app.App
		if key, ok := appset.ClusterOfApp(app); ok {
			labelled[key] = append(labelled[key], app.App)
			if !clusters[key].Exists {
				clusters[key] = appset.Cluster{Key: key}
			}
		}
	}
	for _, key := range sortedKeys(clusters) {
		written = append(written, e.expand(sets, clusters[key], labelled[key])...)
	}

	for _, s := range sets {
		source := e.sources[s.Name]
		for _, fault := range s.Faults {
			problems.Errorf(source.At(fault.Path...), "AppSet %s: %s", s.Name, fault.Message)
		}
		if at := source.At("spec"); !e.selected[s.Name] && at.File != "" {
			problems.Warnf(at, "AppSet %s selects no cluster; a cluster is a Secret NAME%s, or a Cluster of Cluster API, in the files or found by --live", s.Name, appset.SecretSuffix)
		}
	}
	return written, append(problems, e.findings.problems()...)
}

type expansion struct {
	sources  map[string]manifest.AppSet
	apps     map[types.NamespacedName]*appv1.App
	selected map[string]bool
	live     bool
	findings findings
}

func (e *expansion) expand(sets appset.Sets, c appset.Cluster, labelled []*appv1.App) (written []manifest.App) {
	for _, s := range sets {
		e.selected[s.Name] = e.selected[s.Name] || s.Selects(c)
	}
	entries := sets.Entries(c)
	for i, o := range sets.Decide(c, entries, labelled, func(key types.NamespacedName) *appv1.App { return e.apps[key] }) {
		source, name := e.sources[o.Set], o.App.Name[min(len(c.Key.Name)+1, len(o.App.Name)):]
		switch {
		// Files need not hold all that an App was made from.
		case i >= len(entries) && !e.live:
		case o.Verb == appset.Prune:
			e.findings.add(manifest.Warning, c.Key, source.At("spec", "prune"), "AppSet %s deletes its App %s: %s", o.Set, name, o.Problem.Message)
		case i >= len(entries):
			e.findings.add(manifest.Warning, c.Key, source.At("spec"), "AppSet %s leaves its App %s in place: %s", o.Set, name, o.Problem.Message)
		case o.Verb != "":
			written = append(written, manifest.App{App: o.App, Source: source.Entry(entries[i].Index)})
		// That has been said of the AppSet itself, with the line.
		case o.Problem.Reason == priorityv1.AppSetInvalid && (source.HasFault() || len(sets.Get(o.Set).Faults) > 0):
		case o.Problem != appset.Problem{}:
			e.findings.add(manifest.Error, c.Key, source.Entry(entries[i].Index).At(), "AppSet %s cannot write its App %s: %s", o.Set, name, o.Problem.Message)
		}
	}
	return written
}

// clustersOf lays the files over what is live. A Cluster in the files counts without its Secret, which Cluster API creates.
func clustersOf(set *manifest.Set, live *Fleet) map[types.NamespacedName]appset.Cluster {
	type objects map[types.NamespacedName]metav1.Object
	secrets, ofClusterAPI := objects{}, objects{}
	add := func(to objects, key types.NamespacedName, object metav1.Object) {
		if existing := to[key]; existing != nil {
			object = &metav1.ObjectMeta{Labels: threeWay(existing.GetLabels(), lastApplied(existing).Labels, object.GetLabels())}
		}
		to[key] = object
	}
	addSecret := func(secret metav1.Object) {
		if key, ok := appset.ClusterOf(secret); ok {
			add(secrets, key, secret)
		}
	}
	for i := range live.Secrets {
		addSecret(&live.Secrets[i])
	}
	for _, input := range set.Inputs {
		if secret, ok := input.(*corev1.Secret); ok {
			addSecret(secret)
		}
	}
	for i := range live.Clusters {
		add(ofClusterAPI, keys.Of(&live.Clusters[i]), &live.Clusters[i])
	}
	for _, cluster := range set.Clusters {
		key := keys.Of(cluster)
		if add(ofClusterAPI, key, cluster); secrets[key] == nil {
			secrets[key] = &metav1.ObjectMeta{}
		}
	}
	clusters := map[types.NamespacedName]appset.Cluster{}
	for key, secret := range secrets {
		c := appset.Cluster{Key: key, Exists: true, Labels: secret.GetLabels()}
		if object := ofClusterAPI[key]; object != nil {
			c.InClusterAPI, c.Labels = true, labels.Merge(c.Labels, object.GetLabels())
		}
		clusters[key] = c
	}
	return clusters
}

// Expanded returns the Set as it is once its AppSets have written their Apps.
func Expanded(set *manifest.Set) *manifest.Set {
	written, problems := Expand(set, nil, set.Apps)
	rewritten := map[types.NamespacedName]bool{}
	for _, app := range written {
		rewritten[keys.Of(app)] = true
	}
	expanded := *set
	expanded.Apps = append(slices.DeleteFunc(slices.Clone(set.Apps), func(app manifest.App) bool { return rewritten[keys.Of(app)] }), written...)
	expanded.Problems = slices.Concat(set.Problems, problems)
	return &expanded
}

package appset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/keys"
)

// Verb is a kind of write to an App.
type Verb string

// The verbs.
const (
	Create Verb = "create"
	Update Verb = "update"
	// Leave marks an App that stays although it is no longer asked for.
	Leave Verb = "mark"
	Prune Verb = "delete"
)

// Outcome is what becomes of one App of an AppSet.
type Outcome struct {
	Set string
	// App is as it should be written, if there is a Verb. It must not be modified.
	App  *appv1.App
	Verb Verb
	// Problem is none for an App that is as the AppSet asks, once Verb has been carried out.
	Problem Problem
}

// Decide returns the outcome for each of a cluster's entries, and then for each App that an AppSet made for the cluster
// and no longer asks for. labelled holds the Apps for which ClusterOfApp is the cluster, and get returns any App, or nil.
func (sets Sets) Decide(c Cluster, entries []Entry, labelled []*appv1.App, get func(types.NamespacedName) *appv1.App) (outcomes []Outcome) {
	// asked holds the App of each entry's name. Of two AppSets that would create it, the first does.
	asked := map[string]*appv1.App{}
	for i := range entries {
		e := &entries[i]
		app := cmp.Or(asked[e.App.Name], get(keys.Of(e.App)))
		o := e.decide(app)
		if o.Verb == Create {
			app = e.App
		}
		outcomes, asked[e.App.Name] = append(outcomes, o), app
	}
	for _, app := range slices.SortedFunc(slices.Values(labelled), func(a, b *appv1.App) int { return cmp.Compare(a.Name, b.Name) }) {
		// An entry that has moved to another AppSet must not cost its release.
		if _, ok := asked[app.Name]; !ok && app.DeletionTimestamp == nil && recordOf(app).Cluster == c.Key.Name {
			outcomes = append(outcomes, leave(sets.Get(app.Labels[priorityv1.AppSetLabel]), c, app))
		}
	}
	return outcomes
}

// ClusterOfApp returns the cluster that an App is labelled for, if it is also labelled as an AppSet's.
func ClusterOfApp(app metav1.Object) (types.NamespacedName, bool) {
	cluster := types.NamespacedName{Namespace: app.GetNamespace(), Name: app.GetLabels()[appv1.ClusterLabel]}
	return cluster, cluster.Name != "" && app.GetLabels()[priorityv1.AppSetLabel] != ""
}

func (e *Entry) decide(app *appv1.App) Outcome {
	o := Outcome{Set: e.Set, App: e.App, Problem: e.Problem}
	switch {
	case app != nil && !e.Owns(app):
		o.Problem = e.conflict(app)
	case e.Problem != Problem{}:
	case app == nil:
		o.Verb = Create
	case app.DeletionTimestamp != nil:
		o.Problem = Problem{priorityv1.AppSetConflict, "the App is being deleted, and will then be created again"}
	default:
		if o.App = e.apply(app); !equality.Semantic.DeepEqual(o.App.Spec, app.Spec) ||
			!maps.Equal(o.App.Labels, app.Labels) || !maps.Equal(o.App.Annotations, app.Annotations) {
			o.Verb = Update
		}
	}
	return o
}

// conflict describes an App of the entry's name that the entry does not own.
func (e *Entry) conflict(app *appv1.App) Problem {
	whose := "is no AppSet's"
	switch set := app.Labels[priorityv1.AppSetLabel]; {
	case app.Labels[appv1.ClusterLabel] != "" && app.Labels[appv1.ClusterLabel] != e.App.Labels[appv1.ClusterLabel], set == e.Set:
		return Problem{priorityv1.AppSetConflict, "an App of that name belongs to another cluster"}
	case set != "":
		whose = "belongs to AppSet " + set
	}
	return Problem{priorityv1.AppSetConflict, fmt.Sprintf("an App of that name %s; to hand it over, label it %s=%s", whose, priorityv1.AppSetLabel, e.Set)}
}

// leave decides an App that is no longer asked for. The AppSet is nil if it is gone.
func leave(s *Set, c Cluster, app *appv1.App) Outcome {
	last := recordOf(app)
	lostCluster := last.InClusterAPI && !c.InClusterAPI
	why := "the AppSet no longer has this entry"
	switch {
	case s != nil && s.Name != last.Set:
		why, s = "it was written by AppSet "+last.Set+", and this one has no such entry", nil
	case s == nil || s.DeletionTimestamp != nil:
		why = "the AppSet has been deleted"
	case !c.Exists:
		why = "the Secret " + c.Key.Name + SecretSuffix + " is gone"
	case !s.Selects(c) && lostCluster:
		why = "the Cluster " + c.Key.Name + " is gone"
	case !s.Selects(c):
		why = "the AppSet no longer selects the cluster"
	}
	next := *app
	o := Outcome{Set: app.Labels[priorityv1.AppSetLabel], App: &next, Problem: Problem{priorityv1.AppSetLeft, why}}
	switch {
	case s != nil && s.Spec.Prune:
		// A Secret or a Cluster may only be being replaced, moved or restored. Nobody has then asked for an uninstall.
		if o.Verb = Prune; !c.Exists || lostCluster {
			next.Spec.DeletionPolicy = appv1.DeletionOrphan
		}
	case app.Annotations[priorityv1.AppSetLeftAnnotation] != why:
		o.Verb, next.Annotations = Leave, merge(app.Annotations, nil, map[string]string{priorityv1.AppSetLeftAnnotation: why})
	}
	return o
}

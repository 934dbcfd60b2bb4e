package appset

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/keys"
)

// record is the content of priorityv1.AppSetAppliedAnnotation.
type record struct {
	// App and Cluster tell the App from a copy that someone has made of it, labels and all.
	App     string `json:"app"`
	Cluster string `json:"cluster"`
	// Set wrote the App, whatever its label says now. InClusterAPI says that a Cluster had a part in that.
	Set          string `json:"set"`
	InClusterAPI bool   `json:"inClusterAPI,omitempty"`
	// Digest covers the spec, labels and annotations.
	Digest string `json:"digest"`
	// Labels and Annotations are the entry's keys. Any others are people's.
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
}

func recordIn(app *appv1.App, c Cluster) {
	// These types always encode.
	content, _ := json.Marshal([]any{app.Labels, app.Annotations, app.Spec})
	digest := sha256.Sum256(content)
	text, _ := json.Marshal(record{
		App: keys.Of(app).String(), Cluster: c.Key.Name, Set: app.Labels[priorityv1.AppSetLabel], InClusterAPI: c.InClusterAPI,
		Digest: hex.EncodeToString(digest[:10]),
		Labels: slices.DeleteFunc(slices.Sorted(maps.Keys(app.Labels)), func(key string) bool {
			return key == appv1.ClusterLabel || key == priorityv1.AppSetLabel
		}),
		Annotations: slices.Sorted(maps.Keys(app.Annotations)),
	})
	app.Annotations[priorityv1.AppSetAppliedAnnotation] = string(text)
}

// recordOf returns the zero record for an App that no AppSet has written.
func recordOf(app *appv1.App) (r record) {
	if json.Unmarshal([]byte(app.Annotations[priorityv1.AppSetAppliedAnnotation]), &r) != nil || r.App != keys.Of(app).String() {
		return record{}
	}
	return r
}

// Owns reports whether the App of the entry's name is the entry's. A person hands one over by giving it the label.
func (e *Entry) Owns(app *appv1.App) bool {
	if app.Labels[priorityv1.AppSetLabel] != e.Set {
		return false
	}
	// The entry b-c of the cluster a, and the entry c of the cluster a-b, have one name.
	cluster := recordOf(app).Cluster
	return cluster == "" || cluster == e.App.Labels[appv1.ClusterLabel]
}

// Applied reports whether the App was last written from the entry as it is now.
func (e *Entry) Applied(app *appv1.App) bool {
	return e.Problem == Problem{} && app.Annotations[priorityv1.AppSetAppliedAnnotation] == e.App.Annotations[priorityv1.AppSetAppliedAnnotation]
}

// apply returns the App with the entry's spec, labels and annotations, and with those that people have added.
func (e *Entry) apply(app *appv1.App) *appv1.App {
	applied, last := *app, recordOf(app)
	applied.Spec = e.App.Spec
	applied.Labels = merge(app.Labels, last.Labels, e.App.Labels)
	applied.Annotations = merge(app.Annotations, append(last.Annotations, priorityv1.AppSetLeftAnnotation), e.App.Annotations)
	return &applied
}

func merge(existing map[string]string, dropped []string, wanted map[string]string) map[string]string {
	merged := map[string]string{}
	for key, value := range existing {
		if !slices.Contains(dropped, key) {
			merged[key] = value
		}
	}
	maps.Copy(merged, wanted)
	return merged
}

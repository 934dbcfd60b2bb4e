package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/manifest"
	"strata.dev/strata/pkg/placement"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/snapshot"
)

// Live is what a cluster holds.
type Live struct {
	Apps         []appv1.App
	Policies     []priorityv1.AppPriority
	Windows      []priorityv1.ChangeWindow
	HelmReleases []helmv2.HelmRelease
	// Sources are OCIRepositories and HelmCharts, and OrderedNamespaces those whose HelmReleases are ordered.
	Sources           []client.Object
	OrderedNamespaces []string
	// Fleet is nil if it could not be read.
	Fleet *Fleet
}

// Move is a live App that the files would put at another priority.
type Move struct {
	Cluster, App types.NamespacedName
	From, To     *policy.Layer
}

// Over plans what a cluster would hold once the Set had been applied to it.
func Over(live Live, set *manifest.Set, settings priorityv1.Settings) (*Plan, error) {
	served, err := labels.Parse(settings.AppSelector)
	if err != nil {
		return nil, fmt.Errorf("the controller's --app-selector: %w", err)
	}
	ignored := func(app *appv1.App) bool {
		return app.DeletionTimestamp != nil || !served.Matches(labels.Set(app.Labels))
	}
	trust := snapshot.TrustOf(settings)

	merged := &manifest.Set{Problems: slices.Clone(set.Problems), Policies: overlayPolicies(live.Policies, set.Policies)}
	merged.Windows = slices.Clone(set.Windows)
	for i := range live.Windows {
		if w := &live.Windows[i]; !slices.ContainsFunc(set.Windows, func(written manifest.Window) bool { return written.Name == w.Name }) {
			merged.Windows = append(merged.Windows, manifest.Window{ChangeWindow: w})
		}
	}
	var before []*appv1.App
	apps := map[types.NamespacedName]manifest.App{}
	for i := range live.Apps {
		app := &live.Apps[i]
		apps[keys.Of(app)] = manifest.App{App: app}
		if !ignored(app) {
			before = append(before, app)
		}
	}
	apply := func(app manifest.App) {
		if refusal := refusedChange(apps[keys.Of(app)].App, app.App, trust); refusal != "" {
			merged.Problems.Errorf(app.At(), "App %s: %s; create a new App instead", app.Name, refusal)
		}
		apps[keys.Of(app)] = app
	}
	for _, written := range set.Apps {
		apply(manifest.App{App: Overlay(apps[keys.Of(written)].App, written.App), Source: written.Source})
	}
	expanded, problems := Expand(set, live.Fleet, slices.Collect(maps.Values(apps)))
	merged.Problems = append(merged.Problems, problems...)
	for _, app := range expanded {
		if app.UID == "" {
			app.App = Overlay(nil, app.App)
		}
		apply(app)
	}
	for _, key := range sortedKeys(apps) {
		if !ignored(apps[key].App) {
			merged.Apps = append(merged.Apps, apps[key])
		}
	}
	policies := policy.Compile(live.Policies)
	for _, helmRelease := range fluxOf(&live, &manifest.Set{}).members(policies, trust, &manifest.Problems{}) {
		before = append(before, helmRelease.App)
	}

	p := build(merged, fluxOf(&live, set), settings)
	p.Moves = moves(p, snapshot.NewFleet(trust, before...), snapshot.World{Policies: policies, Settings: settings})
	return p, nil
}

func overlayPolicies(live []priorityv1.AppPriority, written []manifest.Policy) []manifest.Policy {
	policies := slices.Clone(written)
	for i := range live {
		if !slices.ContainsFunc(written, func(p manifest.Policy) bool { return p.Name == live[i].Name }) {
			policies = append(policies, manifest.Policy{AppPriority: &live[i]})
		}
	}
	return policies
}

// Overlay returns an App as kubectl apply would leave it: labels and annotations that others have set stay.
func Overlay(existing, written *appv1.App) *appv1.App {
	applied := *written
	if existing == nil {
		// A new App loses a conflict to every App that exists.
		applied.CreationTimestamp = metav1.NewTime(instant.AddDate(1000, 0, 0))
		return &applied
	}
	last := lastApplied(existing)
	applied.CreationTimestamp, applied.Status = existing.CreationTimestamp, existing.Status
	applied.Labels = threeWay(existing.Labels, last.Labels, written.Labels)
	applied.Annotations = threeWay(existing.Annotations, last.Annotations, written.Annotations)
	return &applied
}

func lastApplied(object metav1.Object) (last metav1.PartialObjectMetadata) {
	// An object that was never applied has no such record, and then nothing is removed.
	_ = json.Unmarshal([]byte(object.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &last)
	return last
}

func threeWay(existing, last, written map[string]string) map[string]string {
	merged := map[string]string{}
	for key, value := range existing {
		if _, was := last[key]; !was {
			merged[key] = value
		}
	}
	maps.Copy(merged, written)
	return merged
}

// refusedChange says why the API server or the controller would refuse an edit, or returns "".
func refusedChange(existing, applied *appv1.App, trust placement.Trust) string {
	if existing == nil {
		return ""
	}
	switch was, is := &existing.Spec, &applied.Spec; {
	case was.Namespace != is.Namespace:
		return fmt.Sprintf("spec.namespace cannot change from %s to %s", was.Namespace, is.Namespace)
	case was.KubeConfig.InCluster != is.KubeConfig.InCluster:
		return "spec.kubeConfig.inCluster cannot change"
	case was.Backend != "" && is.Backend != "" && was.Backend != is.Backend:
		return fmt.Sprintf("spec.backend cannot change from %s to %s", was.Backend, is.Backend)
	}
	if recorded, ok := placement.Recorded(existing); ok {
		return placement.Move(recorded, placement.Requested(applied, trust))
	}
	return ""
}

func moves(p *Plan, fleet *snapshot.Fleet, world snapshot.World) []Move {
	was := map[types.NamespacedName]*policy.Layer{}
	for _, cluster := range fleet.Clusters() {
		s := fleet.Snapshot(cluster, world)
		for i := range s.Apps {
			was[s.Apps[i].Key] = &s.Layers[s.Apps[i].Layer]
		}
	}
	moved := []Move{}
	for _, cluster := range p.Clusters {
		for _, layer := range cluster.Layers {
			for _, app := range layer.Apps {
				if from := cmp.Or(was[app.Key], layer.Layer); from.Rank != layer.Rank {
					moved = append(moved, Move{cluster.Key, app.Key, from, layer.Layer})
				}
			}
		}
	}
	return moved
}

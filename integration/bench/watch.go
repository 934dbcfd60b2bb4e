package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/internal/ordered"
)

const (
	appsPath         = "/apis/application.giantswarm.io/v1alpha1/apps"
	appSetsPath      = "/apis/apppriority.application.giantswarm.io/v1alpha1/appsets"
	helmReleasesPath = "/apis/helm.toolkit.fluxcd.io/v2/helmreleases"
)

// watcher notes when Apps or HelmReleases are written and turn Ready. It decodes as little as it can,
// because it shares the machine with what it measures.
type watcher struct {
	seen timeline
	done chan struct{}
	err  error
}

type readinessEvent struct {
	Object struct {
		Metadata struct {
			Name, ResourceVersion string
			Generation            int64
			Labels, Annotations   map[string]string
		}
		Spec   struct{ DependsOn []helmv2.DependencyReference }
		Status json.RawMessage
	}
}

// watchReadiness watches until the number of objects are Ready at their generation.
func watchReadiness(ctx context.Context, cluster *localcluster.Cluster, path, selector string, count int) *watcher {
	w := &watcher{seen: newTimeline(), done: make(chan struct{})}
	go func() {
		defer close(w.done)
		// The server ends a watch that falls behind. The next one begins with the present state.
		for w.err == nil && len(w.seen.ready) < count {
			stream, err := cluster.Clientset.CoreV1().RESTClient().Get().AbsPath(path).
				Param("watch", "true").Param("resourceVersion", "0").Param("labelSelector", selector).Stream(ctx)
			if err != nil {
				w.err = fmt.Errorf("watching %s, with %d of %d ready: %w", path, len(w.seen.ready), count, err)
				return
			}
			for decoder := json.NewDecoder(stream); len(w.seen.ready) < count; {
				var event readinessEvent
				if decoder.Decode(&event) != nil {
					break
				}
				w.note(&event)
			}
			_ = stream.Close()
		}
	}()
	return w
}

func (w *watcher) note(event *readinessEvent) {
	metadata := event.Object.Metadata
	name := cmp.Or(metadata.Labels[appv1.OwnerLabel], metadata.Name)
	version, _ := strconv.ParseUint(metadata.ResourceVersion, 10, 64)
	now := moment{time.Now(), version}
	if name == ordered.GateName {
		return
	}
	// An ordered HelmRelease is handed to Flux when its gate opens.
	held := slices.ContainsFunc(event.Object.Spec.DependsOn, ordered.IsGate) && metadata.Annotations[ordered.AdmittedAnnotation] == ""
	if _, ok := w.seen.written[name]; !ok && !held {
		w.seen.written[name] = now
	}
	var status struct {
		ObservedGeneration int64
		Conditions         []struct{ Type, Status string }
	}
	if _, ok := w.seen.ready[name]; ok || json.Unmarshal(event.Object.Status, &status) != nil {
		return
	}
	for _, condition := range status.Conditions {
		if condition.Type == "Ready" && condition.Status == "True" && status.ObservedGeneration == metadata.Generation {
			w.seen.ready[name] = now
		}
	}
}

func (w *watcher) wait() (timeline, error) {
	<-w.done
	return w.seen, w.err
}

package delivery

import (
	"cmp"
	"fmt"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/fair"
	"strata.dev/strata/pkg/inputs"
	"strata.dev/strata/pkg/placement"
)

// Destination is where an App's release is, and what delivers it.
type Destination struct {
	placement.Placement
	Backend appv1.Backend
	// BackendDefaulted is set while Backend is merely the default, and an existing release may have another.
	BackendDefaulted bool
	// Renamed is set if the App names another kubeconfig Secret than the one that its release was reached through.
	Renamed bool
	// refusal says why the App cannot have the destination that it asks for.
	refusal string
}

// Requested returns the destination that the App asks for, or the one that it is bound to if it asks to move.
func (s Settings) Requested(app *appv1.App) Destination {
	d := Destination{Placement: placement.Of(app, s.Trust), Backend: cmp.Or(app.Spec.Backend, s.DefaultBackend)}
	recorded, bound := placement.Recorded(app)
	if !bound {
		d.refusal, d.BackendDefaulted = d.Refusal(), app.Spec.Backend == ""
		if d.BackendDefaulted && app.Status.Delivery.Owned {
			d.Backend, d.BackendDefaulted = cmp.Or(app.Status.Backend, d.Backend), false
		}
		return d
	}
	d.Backend = cmp.Or(app.Status.Backend, d.Backend)
	d.Renamed = d.KubeConfigSecret != recorded.KubeConfigSecret
	if move := placement.Move(recorded, placement.Requested(app, s.Trust)); move != "" {
		d.refusal = move + ": undo the edit, or create a new App"
	} else if app.Spec.Backend != "" && app.Spec.Backend != d.Backend {
		d.refusal = fmt.Sprintf("the backend cannot change from %s to %s: an App keeps the one that it was installed with", d.Backend, app.Spec.Backend)
	}
	return d
}

// Accepted returns the destination that operations act on: a renamed kubeconfig counts only once it has been seen to
// lead to the release.
func (s Settings) Accepted(app *appv1.App) Destination {
	d := s.Requested(app)
	if d.Renamed {
		d.KubeConfigSecret, d.Renamed = app.Status.KubeConfigSecret, false
	}
	return d
}

// Found returns the destination with the backend that the observation, which may be nil, found the release with.
func (d Destination) Found(seen *Observation) Destination {
	if d.BackendDefaulted && seen.Known() {
		d.Backend = seen.Through
	}
	return d
}

// Secret returns the key of the kubeconfig Secret.
func (d Destination) Secret() inputs.Key {
	return inputs.Key{Kind: inputs.KindSecret, Namespace: d.Cluster.Namespace, Name: d.KubeConfigSecret}
}

// Turn returns whose turn the App's work takes where it must queue.
func (s Settings) Turn(app *appv1.App) fair.Key {
	return fair.Key{Namespace: app.Namespace, Cluster: placement.Of(app, s.Trust).Cluster.Name}
}

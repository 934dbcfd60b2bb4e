package deployer

import (
	"cmp"
	"fmt"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/placement"
)

// site is where an App's release is, and what delivers it.
type site struct {
	placement.Placement
	backend appv1.Backend
	// presumed is set while the backend is merely the default, and an existing release may have another.
	presumed bool
	// refusal says why the App cannot have the site that it asks for.
	refusal string
	// renamed is set if the App names another kubeconfig Secret than the one that its release was reached through.
	renamed bool
}

// siteOf returns the site that the App asks for, or the one that it is bound to if it asks to move.
func siteOf(app *appv1.App, trust placement.Trust, fallback appv1.Backend) site {
	s := site{Placement: placement.Of(app, trust), backend: cmp.Or(app.Spec.Backend, fallback)}
	recorded, bound := placement.Recorded(app)
	if !bound {
		s.refusal, s.presumed = s.Refusal(), app.Spec.Backend == ""
		if s.presumed && app.Status.Delivery.Owned {
			s.backend, s.presumed = cmp.Or(app.Status.Backend, s.backend), false
		}
		return s
	}
	s.backend = cmp.Or(app.Status.Backend, s.backend)
	s.renamed = s.KubeConfigSecret != recorded.KubeConfigSecret
	if move := placement.Move(recorded, placement.Requested(app, trust)); move != "" {
		s.refusal = move + ": undo the edit, or create a new App"
	} else if app.Spec.Backend != "" && app.Spec.Backend != s.backend {
		s.refusal = fmt.Sprintf("the backend cannot change from %s to %s: an App keeps the one that it was installed with", s.backend, app.Spec.Backend)
	}
	return s
}

// boundSiteOf returns the site that operations act on: a renamed kubeconfig counts only once it has been accepted.
func boundSiteOf(app *appv1.App, trust placement.Trust, fallback appv1.Backend) site {
	s := siteOf(app, trust, fallback)
	if s.renamed {
		s.KubeConfigSecret, s.renamed = app.Status.KubeConfigSecret, false
	}
	return s
}

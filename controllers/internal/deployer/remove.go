package deployer

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/controllers/internal/sources"
)

// The reasons of the events that tell what became of a release.
const (
	eventAdopted     = "Adopted"
	eventUninstalled = "Uninstalled"
	eventLeftInPlace = "LeftInPlace"
)

// terminationInterval is how often a deleted App that waits asks whether its namespace is terminating by now.
const terminationInterval = 30 * time.Second

func (p *pass) serveDeleted(ctx context.Context) error {
	p.stopMonitor()
	if !controllerutil.ContainsFinalizer(p.app, appv1.Finalizer) {
		p.steer(ctx, task{})
		return nil
	}
	if p.AdoptOnly {
		return p.letGo(ctx, &outcome{task: task{action: actionAbandon, cause: "Strata runs with --adopt-only"}})
	}
	if p.removed != nil {
		return p.letGo(ctx, p.removed)
	}
	t := taskOf(p.app)
	if t.action != actionAbandon {
		// Stop a delivery now, whatever comes of the questions below.
		if p.operation != nil && !p.operation.task.action.removes() {
			p.operation.cancel()
		}
		cause, err := p.causeToLeave(ctx)
		if err != nil {
			return errors.Join(err, p.report(ctx, facts{outcome: &outcome{task: t, result: failed, failure: err.Error()}}))
		}
		if cause != "" {
			t = task{action: actionAbandon, cause: cause}
		}
		p.wakeAt(time.Now().Add(terminationInterval))
	}
	if err := p.report(ctx, facts{outcome: p.outcome, progress: p.progress()}); err != nil {
		return err
	}
	p.steer(ctx, t)
	return nil
}

// causeToLeave says why the release must be left in place without waiting for the scheduler, or returns "".
func (p *pass) causeToLeave(ctx context.Context) (string, error) {
	defer p.computing.acquire(ctx)()
	if cause, err := p.terminating(ctx, p.app); cause != "" || err != nil {
		return cause, err
	}
	at := boundSiteOf(p.app, p.Trust, p.DefaultBackend)
	if at.Local() {
		return "", nil
	}
	key := kubeConfigOf(at.Placement)
	if _, cached := p.Inputs.Version(key); cached {
		return "", nil
	}
	// The cache may not show a Secret that has just been replaced.
	live := sources.NewLive(ctx, p.live, p.Namespaces)
	if _, found := live.Version(key); found || live.Err() != nil {
		return "", live.Err()
	}
	return fmt.Sprintf("the kubeconfig in %s is gone", key), nil
}

// terminating says so if the App is being deleted only because its namespace or its CRD is. That is nobody's
// request to uninstall. It asks the API server, since a cache may show the App's deletion before its cause.
func (d *Deployer) terminating(ctx context.Context, app *appv1.App) (string, error) {
	for _, parent := range []struct {
		kind       schema.GroupVersionKind
		name, what string
	}{
		{corev1.SchemeGroupVersion.WithKind("Namespace"), app.Namespace, "the App's namespace"},
		{apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"), "apps." + appv1.GroupVersion.Group, "the App CRD"},
	} {
		object := &metav1.PartialObjectMetadata{}
		object.SetGroupVersionKind(parent.kind)
		err := d.live.Get(ctx, types.NamespacedName{Name: parent.name}, object)
		if apierrors.IsNotFound(err) || err == nil && object.DeletionTimestamp != nil {
			return parent.what + " is being deleted", nil
		}
		if err != nil {
			return "", fmt.Errorf("asking whether %s is being deleted: %w", parent.what, err)
		}
	}
	return "", nil
}

// letGo deletes what Strata keeps for the App, and then its finalizer.
func (p *pass) letGo(ctx context.Context, how *outcome) error {
	if !p.AdoptOnly {
		snapshots, err := p.snapshotsBut(ctx, keptSnapshots{})
		if err != nil {
			return err
		}
		if err := p.deleteSnapshots(ctx, snapshots); err != nil {
			return err
		}
	}
	app := p.app
	if err := p.patchFinalizer(ctx, controllerutil.RemoveFinalizer); err != nil {
		return err
	}
	p.gone = true
	if kind, reason, message := farewell(app, how); reason != "" {
		p.Recorder.Event(app, kind, reason, message)
		p.logger().Info("Removed the App", "outcome", message)
	}
	return nil
}

// farewell returns the event that tells what became of a deleted App's release. Where it had none, there is no event.
func farewell(app *appv1.App, how *outcome) (kind, reason, message string) {
	release := "the release " + app.Spec.Namespace + "/" + app.Status.ReleaseName
	switch {
	case how.task.action == actionUninstall && how.result == succeeded:
		return corev1.EventTypeNormal, eventUninstalled, release + " is uninstalled"
	case !mayHaveRelease(&app.Status), how.seen.Installation == appv1.InstallationAbsent:
		return "", "", ""
	case how.task.cause != "":
		return corev1.EventTypeWarning, eventLeftInPlace, release + " is left in place: " + how.task.cause
	case app.Spec.DeletionPolicy == appv1.DeletionOrphan:
		return corev1.EventTypeNormal, eventLeftInPlace, release + " is left in place, as deletionPolicy asks"
	case how.result == declined:
		return corev1.EventTypeNormal, eventLeftInPlace, release + " is left in place: this App neither installed nor adopted it"
	}
	return corev1.EventTypeNormal, eventLeftInPlace, release + " is left to another App that claims it"
}

// mayHaveRelease reports whether the status gives any cause to think that the App has a release.
func mayHaveRelease(s *appv1.AppStatus) bool { return s.AdmittedRevision != "" || s.Delivery.Owned }

// waysOut tells how to end a deletion that cannot succeed.
func waysOut(app *appv1.App) string {
	ways := "to leave the release in place, set spec.deletionPolicy: Orphan"
	if s := &app.Status; s.KubeConfigSecret != "" {
		ways += fmt.Sprintf(" or delete the kubeconfig Secret %s/%s", s.ClusterNamespace, s.KubeConfigSecret)
	}
	return ways
}

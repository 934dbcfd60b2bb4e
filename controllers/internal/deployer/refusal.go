package deployer

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/internal/text"
)

// refusalIn returns the message of an error with which the API server refused a write, or "". An admission webhook
// chooses its own status code, so every answer counts but those that a retry is meant for.
func refusalIn(err error) string {
	_, answered := errors.AsType[*apierrors.StatusError](err)
	if _, busy := apierrors.SuggestsClientDelay(err); !answered || busy || apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return ""
	}
	return text.ForStatus(err.Error())
}

// warn tells of refusals that no change of the Ready condition will make an event of.
func (d *Deployer) warn(ctx context.Context, app *appv1.App, refusals ...string) {
	for _, refusal := range refusals {
		if refusal != "" {
			d.emit(ctx, app, []delivery.Event{{Type: corev1.EventTypeWarning, Reason: string(appv1.ReasonFailed), Message: refusal}})
		}
	}
}

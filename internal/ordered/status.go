package ordered

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// StatusAnnotation holds, as JSON, the status that an App would have.
const StatusAnnotation = "strata.dev/status"

type storedStatus struct {
	// UID keeps the status from being copied to another object, as by a restore from backup.
	UID types.UID `json:"uid"`
	appv1.AppStatus
}

// Storing stores the App's status on its HelmRelease.
func Storing(app *appv1.App) (Annotations, error) {
	text, err := json.Marshal(storedStatus{app.UID, app.Status})
	return Annotations{StatusAnnotation: string(text)}, err
}

// StoredStatus returns the status in the annotation. Whoever may edit the HelmRelease may write that, and no schema
// checks it. So one that Strata could not have written counts as none, and the release is looked at anew.
func (r Release) StoredStatus() appv1.AppStatus {
	var s storedStatus
	if json.Unmarshal([]byte(r.Annotations[StatusAnnotation]), &s) != nil || s.UID != r.UID ||
		s.DesiredRevision != "" && s.Resolution.Chart == nil || s.InFlight() && s.Admission.Chart == nil ||
		s.LastGood != nil || s.RolledBack != nil || s.Admission.Drift != "" || s.Resolution.Redeploy != "" || s.Delivery.Refusal.Reason != "" {
		return appv1.AppStatus{}
	}
	return s.AppStatus
}

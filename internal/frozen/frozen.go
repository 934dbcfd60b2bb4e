// Package frozen names and reads the Secrets that hold the values of an App's revisions.
package frozen

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/values"
)

// MarksAnnotation says which of the values came from Secrets.
const MarksAnnotation = "strata.dev/secret-values"

// maxAppName is how much of an App's name goes into its snapshots' names.
const maxAppName = 200

// Key returns where the snapshot of a revision lies.
func Key(app *appv1.App, revision appv1.Revision) types.NamespacedName {
	name := app.Name
	if len(name) > maxAppName {
		sum := sha256.Sum256([]byte(name))
		name = strings.TrimRight(name[:maxAppName], ".-") + "-" + hex.EncodeToString(sum[:8])
	}
	return types.NamespacedName{Namespace: app.Namespace, Name: "strata." + name + "." + string(revision)}
}

// Values returns those that a snapshot holds.
func Values(snapshot *corev1.Secret) (*values.Merged, error) {
	return values.Restore(snapshot.Data[backend.SnapshotKey], snapshot.Annotations[MarksAnnotation])
}

package backend

import (
	"crypto/sha256"
	"encoding/hex"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// Owner identifies an App in labels. It goes by name, not UID, so that it survives a restore from backup.
type Owner struct {
	Namespace string
	// ID is the App's name, or a digest of a name that is too long for a label.
	ID string
}

// OwnerOf returns the Owner that stands for an App.
func OwnerOf(app types.NamespacedName) Owner {
	if len(app.Name) <= validation.LabelValueMaxLength {
		return Owner{Namespace: app.Namespace, ID: app.Name}
	}
	sum := sha256.Sum256([]byte(app.Name))
	// The underscore keeps a digest from ever being some other App's name.
	return Owner{Namespace: app.Namespace, ID: "sha_" + hex.EncodeToString(sum[:20])}
}

// OwnerIn returns the Owner that the labels name, or the zero Owner.
func OwnerIn(labels map[string]string) Owner {
	return Owner{Namespace: labels[appv1.OwnerNamespaceLabel], ID: labels[appv1.OwnerLabel]}
}

// Labels returns the labels that name the Owner.
func (o Owner) Labels() map[string]string {
	return map[string]string{appv1.OwnerNamespaceLabel: o.Namespace, appv1.OwnerLabel: o.ID}
}

func (o Owner) String() string { return o.Namespace + "/" + o.ID }

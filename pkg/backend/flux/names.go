package flux

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

const (
	// instanceLabel holds the namespace of the Strata that made a source, so that two installs which share
	// a Catalog never remove each other's.
	instanceLabel = "strata.dev/instance"
	// catalogAnnotation names the Catalog that a source was made for.
	catalogAnnotation = "strata.dev/catalog"
	// chartAnnotation holds a source's chart and version, as an App's status names them.
	chartAnnotation = "strata.dev/chart"
	// revisionAnnotation holds the revision that a HelmRelease's spec describes.
	revisionAnnotation = "strata.dev/revision"
	// redeployAnnotation holds the last request for a redeploy that Flux was asked to carry out.
	redeployAnnotation = "strata.dev/redeploy"
	// pausedAnnotation says that a HelmRelease is suspended for its App's pause, which Strata may undo.
	pausedAnnotation = "strata.dev/suspended-for-pause"
	// kubeConfigAnnotation names the original of the kubeconfig that a HelmRelease uses a copy of.
	kubeConfigAnnotation = "strata.dev/kubeconfig"

	digestLength = 12
)

// helmReleaseKey returns where an App's HelmRelease lies. Flux puts the name in a label, which bounds its length.
func helmReleaseKey(app *appv1.App) types.NamespacedName {
	if len(app.Name) > validation.LabelValueMaxLength {
		return types.NamespacedName{Namespace: app.Namespace, Name: uniqueName(app.Name, app.Name)}
	}
	return types.NamespacedName{Namespace: app.Namespace, Name: app.Name}
}

// uniqueName returns a name of at most 63 characters that begins readably, and ends in a digest of the identity.
func uniqueName(readable string, identity ...string) string {
	readable = strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(readable))
	readable = readable[:min(len(readable), validation.LabelValueMaxLength-digestLength-1)]
	sum := sha256.Sum256([]byte(strings.Join(identity, "\x00")))
	return strings.Trim(readable, "-") + "-" + hex.EncodeToString(sum[:])[:digestLength]
}

// objectID identifies an object among those of several kinds.
type objectID struct {
	kind string
	key  types.NamespacedName
}

func (id objectID) String() string { return id.kind + " " + id.key.String() }

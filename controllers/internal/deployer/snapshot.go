package deployer

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/controllers/internal/sources"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/inputs"
	"strata.dev/strata/pkg/values"
)

// A snapshot is an immutable Secret that holds a revision's merged values. It freezes the revision: the objects
// that the values came from may be edited or deleted while it is retried.
//
// It has no owner reference, because the garbage collector would delete it while a deleted App waits its turn.
const (
	snapshotType corev1.SecretType = "strata.dev/values"
	// marksAnnotation says which of the values came from Secrets.
	marksAnnotation = "strata.dev/secret-values"
	// maxAppName is how much of an App's name goes into its snapshots' names.
	maxAppName = 200
)

// errResolveAgain marks the failure of a delivery that a new resolution may mend.
var errResolveAgain = errors.New("the admitted revision cannot be put together")

func snapshotKey(app types.NamespacedName, revision appv1.Revision) types.NamespacedName {
	name := app.Name
	if len(name) > maxAppName {
		sum := sha256.Sum256([]byte(name))
		name = strings.TrimRight(name[:maxAppName], ".-") + "-" + hex.EncodeToString(sum[:8])
	}
	return types.NamespacedName{Namespace: app.Namespace, Name: "strata." + name + "." + string(revision)}
}

// storeSnapshot makes sure that the revision's values are stored, unless there are none.
func (p *pass) storeSnapshot(ctx context.Context, revision appv1.Revision, merged *values.Merged) error {
	if len(merged.Values) == 0 {
		return nil
	}
	key := snapshotKey(p.key, revision)
	if !slices.Contains(p.stored, revision) {
		p.stored, p.kept = append(p.stored, revision), nil
	}
	err := p.writeSnapshot(ctx, key, revision, merged)
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		return newProblem(appv1.ReasonFailed, appv1.ReleaseSecretMergeFailed, fmt.Sprintf("cannot store the values in Secret %s: %v", key, err))
	}
	if err != nil {
		return fmt.Errorf("storing the values in Secret %s: %w", key, err)
	}
	return nil
}

func (p *pass) writeSnapshot(ctx context.Context, key types.NamespacedName, revision appv1.Revision, merged *values.Merged) error {
	if _, cached := p.Inputs.Version(inputs.Key{Kind: inputs.KindSecret, Namespace: key.Namespace, Name: key.Name}); cached {
		// The cache may still show one that has been pruned.
		var stored corev1.Secret
		if err := p.live.Get(ctx, key, &stored); !apierrors.IsNotFound(err) {
			if err != nil || stored.Annotations[marksAnnotation] == merged.Marks {
				return err
			}
			// The same values, but some have moved into or out of a Secret.
			patch := client.MergeFrom(stored.DeepCopy())
			metav1.SetMetaDataAnnotation(&stored.ObjectMeta, marksAnnotation, merged.Marks)
			return p.client.Patch(ctx, &stored, patch)
		}
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: backend.OwnerOf(p.key).Labels()},
		Type:       snapshotType,
		Immutable:  new(true),
		Data:       map[string][]byte{backend.SnapshotKey: merged.JSON},
	}
	secret.Labels[sources.SnapshotLabel] = string(revision)
	if merged.Marks != "" {
		secret.Annotations = map[string]string{marksAnnotation: merged.Marks}
	}
	return client.IgnoreAlreadyExists(p.client.Create(ctx, secret))
}

// admittedValues returns the values of the admitted revision, and the name of their snapshot if they have one.
func (a *actor) admittedValues(ctx context.Context, s *appv1.AppStatus, at site) (*values.Merged, string, error) {
	if bare, err := revisionOf(s.Admission.Chart, at, nil); err != nil || bare == s.AdmittedRevision {
		return &values.Merged{Values: map[string]any{}}, "", err
	}
	key := snapshotKey(a.key, s.AdmittedRevision)
	var secret corev1.Secret
	if err := a.live.Get(ctx, key, &secret); apierrors.IsNotFound(err) {
		return nil, "", fmt.Errorf("%w: Secret %s, which held its values, is gone", errResolveAgain, key)
	} else if err != nil {
		return nil, "", fmt.Errorf("reading Secret %s: %w", key, err)
	}
	if merged, err := values.Restore(secret.Data[backend.SnapshotKey], secret.Annotations[marksAnnotation]); err == nil {
		if revision, err := revisionOf(s.Admission.Chart, at, merged.Values); err == nil && revision == s.AdmittedRevision {
			return merged, key.Name, nil
		}
	}
	// Someone has put other values in its place, which would go out past the gate.
	if secret.Type == snapshotType {
		if err := a.client.Delete(ctx, &secret, client.Preconditions{UID: &secret.UID}); client.IgnoreNotFound(err) != nil {
			return nil, "", fmt.Errorf("deleting Secret %s, which was altered: %w", key, err)
		}
	}
	return nil, "", fmt.Errorf("%w: Secret %s held other values than the admitted ones", errResolveAgain, key)
}

// redact hides the secret values of the App's revisions in a message about its release.
func (a *actor) redact(ctx context.Context, s *appv1.AppStatus, message string) string {
	if message == "" {
		return ""
	}
	for _, revision := range slices.Compact([]appv1.Revision{s.DeployedRevision, s.AdmittedRevision, s.DesiredRevision}) {
		if revision == "" {
			continue
		}
		var secret corev1.Secret
		err := a.live.Get(ctx, snapshotKey(a.key, revision), &secret)
		if client.IgnoreNotFound(err) != nil {
			return "the details are withheld, because they could not be checked for secret values"
		}
		if merged, err := values.Restore(secret.Data[backend.SnapshotKey], secret.Annotations[marksAnnotation]); err == nil {
			message = merged.Redactor.Redact(message)
		}
	}
	return message
}

// keptSnapshots names the snapshots that are still needed.
type keptSnapshots struct {
	desired, admitted, deployed, resolved appv1.Revision
	backend                               string
}

func (p *pass) neededSnapshots() keptSnapshots {
	s := &p.app.Status
	return keptSnapshots{s.DesiredRevision, s.AdmittedRevision, s.DeployedRevision, p.resolved.revision, *p.backendSnapshot}
}

// prune deletes the snapshots that nothing refers to any more.
func (p *pass) prune(ctx context.Context) error {
	if p.AdoptOnly || p.backendSnapshot == nil || p.kept != nil && *p.kept == p.neededSnapshots() {
		return nil
	}
	surplus, err := p.snapshotsBut(ctx, p.neededSnapshots())
	if err != nil {
		return err
	}
	if len(surplus) > 0 {
		// An operation may be handing its snapshot to the backend.
		if p.operation != nil {
			return nil
		}
		// A stale status may not show that one of them has been admitted.
		version := p.app.ResourceVersion
		if err := p.reload(ctx); err != nil {
			return err
		}
		if p.gone || p.app.ResourceVersion != version {
			p.poke()
			return nil
		}
	}
	if err := p.deleteSnapshots(ctx, surplus); err != nil {
		return err
	}
	p.kept = new(p.neededSnapshots())
	return nil
}

// snapshotsBut returns the revisions of the App's snapshots, other than those to keep.
func (p *pass) snapshotsBut(ctx context.Context, keep keptSnapshots) ([]appv1.Revision, error) {
	revisions, err := p.Inputs.Snapshots(ctx, backend.OwnerOf(p.key))
	revisions = append(revisions, p.stored...)
	slices.Sort(revisions)
	return slices.DeleteFunc(slices.Compact(revisions), func(r appv1.Revision) bool {
		return r == keep.desired || r == keep.admitted || r == keep.deployed || r == keep.resolved || snapshotKey(p.key, r).Name == keep.backend
	}), err
}

func (p *pass) deleteSnapshots(ctx context.Context, revisions []appv1.Revision) error {
	for _, revision := range revisions {
		key := snapshotKey(p.key, revision)
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
		if err := p.client.Delete(ctx, secret); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting Secret %s: %w", key, err)
		}
		p.stored = slices.DeleteFunc(p.stored, func(r appv1.Revision) bool { return r == revision })
	}
	return nil
}

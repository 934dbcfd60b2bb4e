package resolve

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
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
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/internal/memory"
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

func snapshotKey(app *appv1.App, revision appv1.Revision) types.NamespacedName {
	name := app.Name
	if len(name) > maxAppName {
		sum := sha256.Sum256([]byte(name))
		name = strings.TrimRight(name[:maxAppName], ".-") + "-" + hex.EncodeToString(sum[:8])
	}
	return types.NamespacedName{Namespace: app.Namespace, Name: "strata." + name + "." + string(revision)}
}

// storeSnapshot makes sure that the revision's values are stored, unless there are none.
func (r *Resolver) storeSnapshot(ctx context.Context, m *Memory, app *appv1.App, revision appv1.Revision, merged *values.Merged) error {
	if string(merged.JSON) == "{}" {
		return nil
	}
	memory.Admit(ctx)
	key := snapshotKey(app, revision)
	if !slices.Contains(m.stored, revision) {
		m.stored, m.kept = append(m.stored, revision), nil
	}
	err := r.writeSnapshot(ctx, app, revision, merged)
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		return newProblem(appv1.ReasonFailed, appv1.ReleaseSecretMergeFailed, fmt.Sprintf("cannot store the values in Secret %s: %v", key, err), appv1.ObjectReference{})
	}
	if err != nil {
		return fmt.Errorf("storing the values in Secret %s: %w", key, err)
	}
	return nil
}

func (r *Resolver) writeSnapshot(ctx context.Context, app *appv1.App, revision appv1.Revision, merged *values.Merged) error {
	key := snapshotKey(app, revision)
	if _, cached := r.Inputs.Version(inputs.Key{Kind: inputs.KindSecret, Namespace: key.Namespace, Name: key.Name}); cached {
		// The cache may still show one that has been pruned.
		var stored corev1.Secret
		if err := r.Live.Get(ctx, key, &stored); !apierrors.IsNotFound(err) {
			if err != nil || stored.Annotations[marksAnnotation] == merged.Marks {
				return err
			}
			// The same values, but some have moved into or out of a Secret.
			patch := client.MergeFrom(stored.DeepCopy())
			metav1.SetMetaDataAnnotation(&stored.ObjectMeta, marksAnnotation, merged.Marks)
			return r.Writer.Patch(ctx, &stored, patch)
		}
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: backend.OwnerOf(client.ObjectKeyFromObject(app)).Labels()},
		Type:       snapshotType,
		Immutable:  new(true),
		Data:       map[string][]byte{backend.SnapshotKey: merged.JSON},
	}
	secret.Labels[sources.SnapshotLabel] = string(revision)
	if merged.Marks != "" {
		secret.Annotations = map[string]string{marksAnnotation: merged.Marks}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	// Once sent, the request is seen through. Cancelled, it could take effect after the App's snapshots have been deleted.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), delivery.ClusterBackoff)
	defer cancel()
	return client.IgnoreAlreadyExists(r.Writer.Create(ctx, secret))
}

// Prune deletes the App's snapshots, other than those to keep. Before it deletes any it calls confirm, and gives up
// if that fails.
func (r *Resolver) Prune(ctx context.Context, m *Memory, app *appv1.App, keep delivery.Snapshots, confirm func() error) error {
	if m.kept != nil && *m.kept == keep {
		return nil
	}
	cached, err := r.Inputs.Snapshots(ctx, backend.OwnerOf(client.ObjectKeyFromObject(app)))
	surplus := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(append(cached, m.stored...)))), func(revision appv1.Revision) bool {
		return slices.Contains(keep.Revisions[:], revision) || snapshotKey(app, revision).Name == keep.Name
	})
	if err == nil && len(surplus) > 0 {
		err = confirm()
	}
	if err != nil {
		return err
	}
	for _, revision := range surplus {
		key := snapshotKey(app, revision)
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
		if err := r.Writer.Delete(ctx, secret); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting Secret %s: %w", key, err)
		}
		m.stored = slices.DeleteFunc(m.stored, func(stored appv1.Revision) bool { return stored == revision })
	}
	m.kept = &keep
	return nil
}

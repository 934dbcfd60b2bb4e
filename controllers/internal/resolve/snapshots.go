package resolve

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/controllers/internal/sources"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/internal/frozen"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/memory"
	"strata.dev/strata/internal/patches"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/inputs"
	"strata.dev/strata/pkg/values"
)

// A snapshot is an immutable Secret that holds a revision's merged values and patches. It freezes the revision: the objects
// that the values came from may be edited or deleted while it is retried.
//
// It has no owner reference, because the garbage collector would delete it while a deleted App waits its turn.
const (
	snapshotType corev1.SecretType = "strata.dev/values"
	// patchesKey holds the patches, if there are any.
	patchesKey = "patches.json"
)

// storeSnapshot makes sure that the revision's values and patches are stored, unless there are none.
func (r *Resolver) storeSnapshot(ctx context.Context, m *Memory, app *appv1.App, revision appv1.Revision, merged *values.Merged) error {
	if string(merged.JSON) == "{}" && len(app.Spec.Patches) == 0 {
		return nil
	}
	memory.Admit(ctx)
	key := frozen.Key(app, revision)
	if !slices.Contains(m.stored, revision) {
		m.stored, m.kept = append(m.stored, revision), nil
	}
	err := r.writeSnapshot(ctx, app, revision, merged, app.Spec.Patches)
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		return newProblem(appv1.ReasonFailed, appv1.ReleaseSecretMergeFailed, fmt.Sprintf("cannot store the values in Secret %s: %v", key, err), appv1.ObjectReference{})
	}
	if err != nil {
		return fmt.Errorf("storing the values in Secret %s: %w", key, err)
	}
	return nil
}

func (r *Resolver) writeSnapshot(ctx context.Context, app *appv1.App, revision appv1.Revision, merged *values.Merged, patches []appv1.Patch) error {
	key := frozen.Key(app, revision)
	if _, cached := r.Inputs.Version(inputs.Key{Kind: inputs.KindSecret, Namespace: key.Namespace, Name: key.Name}); cached {
		// The cache may still show one that has been pruned.
		var stored corev1.Secret
		if err := r.Live.Get(ctx, key, &stored); !apierrors.IsNotFound(err) {
			if err != nil || stored.Annotations[frozen.MarksAnnotation] == merged.Marks {
				return err
			}
			// The same values, but some have moved into or out of a Secret.
			patch := client.MergeFrom(stored.DeepCopy())
			metav1.SetMetaDataAnnotation(&stored.ObjectMeta, frozen.MarksAnnotation, merged.Marks)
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
	if len(patches) > 0 {
		secret.Data[patchesKey], _ = json.Marshal(patches) // They are strings.
	}
	if merged.Marks != "" {
		secret.Annotations = map[string]string{frozen.MarksAnnotation: merged.Marks}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	// Once sent, the request is seen through. Cancelled, it could take effect after the App's snapshots have been deleted.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), delivery.ClusterBackoff)
	defer cancel()
	return client.IgnoreAlreadyExists(r.Writer.Create(ctx, secret))
}

// Freeze stores the values of the App's last good revision, if someone else has deployed it and it so has no snapshot.
// Nothing says which of them came from Secrets, so all count as secret.
func (r *Resolver) Freeze(ctx context.Context, app *appv1.App, release types.NamespacedName, observe func() (*backend.Running, error)) error {
	good := app.Status.LastGood
	key := frozen.Key(app, good.Revision)
	_, stored := r.Inputs.Version(inputs.Key{Kind: inputs.KindSecret, Namespace: key.Namespace, Name: key.Name})
	if bare, err := revisionOf(&good.Chart, release, nil, ""); stored || err != nil || bare == good.Revision {
		return err
	}
	running, err := observe()
	if err != nil || running == nil || member.WithoutPrefix(running.Revision) != good.Revision {
		return err
	}
	// Helm stores neither the patches nor where the chart came from, so only the App's can serve.
	candidates := [][]appv1.Patch{nil, app.Spec.Patches}
	fitting := slices.IndexFunc(candidates, func(candidate []appv1.Patch) bool {
		digest, _ := patches.Digest(candidate)
		revision, _ := revisionOf(&good.Chart, release, running.Values, digest)
		return revision == good.Revision
	})
	if fitting < 0 && app.Status.RolledBack != nil {
		return fmt.Errorf("the last good revision has a chart (%s %s) or patches that the App does not; ask for them in the App", running.Chart, running.Version)
	} else if fitting < 0 {
		return nil
	}
	text, _ := json.Marshal(running.Values) // They were read from JSON.
	merged, err := values.Merge([]values.Source{{Kind: values.Secret, Name: key.String(), Data: map[string][]byte{"values": text}}})
	if err == nil {
		err = r.writeSnapshot(ctx, app, good.Revision, merged, candidates[fitting])
	}
	if err != nil {
		return fmt.Errorf("keeping the running values for a rollback: %w", err)
	}
	return nil
}

// Prune deletes the App's snapshots, other than those to keep. Before it deletes any it calls confirm, and gives up
// if that fails.
func (r *Resolver) Prune(ctx context.Context, m *Memory, app *appv1.App, keep delivery.Snapshots, confirm func() error) error {
	if m.kept != nil && *m.kept == keep {
		return nil
	}
	cached, err := r.Inputs.Snapshots(ctx, backend.OwnerOf(client.ObjectKeyFromObject(app)))
	surplus := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(append(cached, m.stored...)))), func(revision appv1.Revision) bool {
		return slices.Contains(keep.Revisions[:], revision) || frozen.Key(app, revision).Name == keep.Name
	})
	if err == nil && len(surplus) > 0 {
		err = confirm()
	}
	if err != nil {
		return err
	}
	for _, revision := range surplus {
		key := frozen.Key(app, revision)
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
		if err := r.Writer.Delete(ctx, secret); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting Secret %s: %w", key, err)
		}
		m.stored = slices.DeleteFunc(m.stored, func(stored appv1.Revision) bool { return stored == revision })
	}
	m.kept = &keep
	return nil
}

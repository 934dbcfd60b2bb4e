package helm

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	rcommon "helm.sh/helm/v4/pkg/release/common"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"strata.dev/strata/pkg/target"
)

// history is a release's records in Helm's storage, for the length of one operation.
type history struct {
	secrets corev1client.SecretInterface
	key     types.NamespacedName
	// records are in order of version. The latest has been read, and so has running.
	records []*record
	// running is the last record that succeeded, if the release has not been uninstalled since.
	running *record
	// anyNamespace is that of decode.
	anyNamespace bool
}

func emptyHistory(client *target.Client, key types.NamespacedName) *history {
	return &history{secrets: client.Core().Secrets(key.Namespace), key: key}
}

// loadHistory reads live the records that decisions rest on.
func loadHistory(ctx context.Context, client *target.Client, key types.NamespacedName) (*history, error) {
	h, err := listHistory(ctx, client, key)
	if err != nil {
		return nil, err
	}
	return h, h.load(ctx)
}

func (h *history) load(ctx context.Context) error {
	if err := h.catchUp(ctx); err != nil {
		return err
	}
	return h.findRunning(ctx)
}

// listHistory lists the records' metadata from the server's cache, since a consistent list makes etcd read
// every Secret of the namespace.
func listHistory(ctx context.Context, client *target.Client, key types.NamespacedName) (*history, error) {
	if err := chartutil.ValidateReleaseName(key.Name); err != nil {
		return nil, fmt.Errorf("release name %q: %w", key.Name, err)
	}
	if err := client.Reachable(ctx); err != nil {
		return nil, err
	}
	list, err := client.Metadata().Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(key.Namespace).
		List(ctx, metav1.ListOptions{LabelSelector: "name=" + key.Name + ",owner=helm", ResourceVersion: "0"})
	if err != nil {
		return nil, fmt.Errorf("reading the history of release %s: %w", key, err)
	}
	h := emptyHistory(client, key)
	for i := range list.Items {
		item := &list.Items[i]
		if version, err := strconv.Atoi(item.Labels["version"]); err == nil && item.Name == recordName(key.Name, version) {
			h.records = append(h.records, &record{version: version, labels: item.Labels, resourceVersion: item.ResourceVersion})
		}
	}
	slices.SortFunc(h.records, func(a, b *record) int { return a.version - b.version })
	return h, nil
}

// catchUp finds the real latest record, where the cache had missed newer ones or deletions.
func (h *history) catchUp(ctx context.Context) error {
	for {
		next := &record{version: 1}
		if latest := h.latest(); latest != nil {
			next.version = latest.version + 1
		}
		found, err := h.read(ctx, next)
		if err != nil {
			return err
		}
		if !found {
			break
		}
		h.records = append(h.records, next)
	}
	stale := false
	for latest := h.latest(); latest != nil; latest = h.latest() {
		if found, err := h.read(ctx, latest); found || err != nil {
			return err
		}
		stale = true
	}
	if stale {
		return h.catchUp(ctx) // The release was purged, and may have been installed again.
	}
	return nil
}

// findRunning takes a superseded record only if there is no deployed one: an upgrade marks the old record
// before it marks the new one, and may crash in between.
func (h *history) findRunning(ctx context.Context) error {
	for _, r := range slices.Backward(slices.Clone(h.records)) {
		if r.release == nil && (r.status() == rcommon.StatusFailed || h.running != nil && r.status() == rcommon.StatusSuperseded) {
			continue
		}
		found, err := h.read(ctx, r)
		switch {
		case err != nil:
			return err
		case !found:
		case r.status() == rcommon.StatusDeployed:
			h.running = r
			return nil
		case !r.release.Info.Deleted.IsZero(), r.status() == rcommon.StatusUninstalled:
			return nil
		case r.status() == rcommon.StatusSuperseded && h.running == nil:
			h.running = r
		}
	}
	return nil
}

func (h *history) latest() *record {
	if len(h.records) == 0 {
		return nil
	}
	return h.records[len(h.records)-1]
}

// read loads a record unless it is loaded, and drops it from the history if it does not exist.
func (h *history) read(ctx context.Context, r *record) (found bool, err error) {
	if r.release != nil {
		return true, nil
	}
	secret, stored, err := h.fetch(ctx, r.version, 0)
	if apierrors.IsNotFound(err) {
		h.drop(r)
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, r.decode(ctx, secret, stored, h.anyNamespace)
}

func (h *history) drop(r *record) {
	h.records = slices.DeleteFunc(h.records, func(other *record) bool { return other == r })
}

// unfinished returns the revisions after the running one, oldest first. Any of their objects may exist.
func (h *history) unfinished(ctx context.Context) ([]*record, error) {
	var records []*record
	for _, r := range slices.Backward(slices.Clone(h.records)) {
		if r == h.running || r != h.latest() && r.status() == rcommon.StatusSuperseded {
			break
		}
		found, err := h.read(ctx, r)
		if err != nil {
			return nil, err
		}
		if found {
			records = append(records, r)
		}
	}
	slices.Reverse(records)
	return records, nil
}

func (h *history) create(ctx context.Context, r *record) error {
	secret, err := r.encode(map[string]string{"createdAt": unixNow()})
	if err != nil {
		return err
	}
	if _, err := h.secrets.Create(ctx, secret, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("recording release %s: %w", h.key, err)
	}
	r.labels, r.description, h.records = secret.Labels, r.release.Info.Description, append(h.records, r)
	return nil
}

// save stores what has become of the record's release.
func (h *history) save(ctx context.Context, r *record) error { return h.update(ctx, r, "") }

// saveIfUnchanged is save, but fails with a conflict if someone else has written the record since it was read.
func (h *history) saveIfUnchanged(ctx context.Context, r *record) error {
	return h.update(ctx, r, r.resourceVersion)
}

func (h *history) update(ctx context.Context, r *record, resourceVersion string) error {
	if err := h.takeUp(ctx, r); err != nil {
		return err
	}
	secret, err := r.encode(map[string]string{"createdAt": r.labels["createdAt"], "modifiedAt": unixNow()})
	if err != nil {
		return err
	}
	secret.ResourceVersion = resourceVersion
	if _, err := h.secrets.Update(ctx, secret, metav1.UpdateOptions{}); err != nil {
		return fmt.Errorf("recording release %s: %w", h.key, err)
	}
	r.labels, r.description = secret.Labels, r.release.Info.Description
	if r.status() == rcommon.StatusDeployed && r == h.latest() {
		h.running = r
	}
	return nil
}

func (h *history) delete(ctx context.Context, r *record) error {
	err := h.secrets.Delete(ctx, recordName(h.key.Name, r.version), metav1.DeleteOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting revision %d of release %s: %w", r.version, h.key, err)
	}
	h.drop(r)
	return nil
}

// trim deletes the oldest records beyond the limit, but never the running one.
func (h *history) trim(ctx context.Context, limit int) error {
	for _, r := range slices.Clone(h.records) {
		if len(h.records) > limit && r != h.running {
			if err := h.delete(ctx, r); err != nil {
				return err
			}
		}
	}
	return nil
}

// setMark labels a record, or with the zero mark unlabels it.
func (h *history) setMark(ctx context.Context, r *record, m mark) error {
	if markIn(r.labels) == m {
		return nil
	}
	labels := map[string]*string{}
	for key, value := range m.labels() {
		if labels[key] = nil; value != "" {
			labels[key] = &value
		}
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"labels": labels}})
	if err != nil {
		return err
	}
	secret, err := h.secrets.Patch(ctx, recordName(h.key.Name, r.version), types.MergePatchType, patch, metav1.PatchOptions{})
	if err != nil {
		return fmt.Errorf("labelling release %s: %w", h.key, err)
	}
	r.labels = secret.Labels
	if r.release != nil {
		maps.Copy(r.release.Labels, m.labels())
	}
	return nil
}

func unixNow() string { return strconv.FormatInt(time.Now().Unix(), 10) }

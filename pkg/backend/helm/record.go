package helm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	rcommon "helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/helmrecord"
	"strata.dev/strata/internal/judge"
	"strata.dev/strata/internal/memory"
	"strata.dev/strata/internal/patches"
	"strata.dev/strata/pkg/health"
	"strata.dev/strata/pkg/revision"
)

// The format of Helm's Secret driver. Tests read and write it with Helm's own.
const (
	recordType = "helm.sh/release.v1"
	recordKey  = "release"
)

var errUnreadable = errors.New("it does not hold a readable Helm release")

// record is one Helm revision.
type record struct {
	version int
	// labels and description are as stored, whatever Helm has done to release since.
	labels      map[string]string
	description string
	// resourceVersion is the one that was listed or read, if the record was.
	resourceVersion string

	// release is nil until the record has been read. Of its chart it has only the metadata, and its manifest and values
	// only while whole is set. Its notes and its hooks' manifests go and come back with stored.
	release  *releasev1.Release
	whole    bool
	revision appv1.Revision
	// stored is nil while the record is set aside, and then sum is its Sum, and size its Memory.
	stored helmrecord.Record
	sum    helmrecord.Sum
	size   int64
	// objects are those of the manifest, once that has been parsed.
	objects *identified
}

// identified is what outlasts a record's content. objects and rules are parallel.
type identified struct {
	revision appv1.Revision
	objects  []health.Object
	rules    []judge.Rules
}

func (r *record) status() rcommon.Status { return rcommon.Status(r.labels["status"]) }

// holds reports whether the record, which may be nil, is of the revision.
func (r *record) holds(wanted appv1.Revision) bool { return r != nil && r.revision == wanted }

func (r *record) identify(manifest []*unstructured.Unstructured) {
	r.objects = &identified{r.revision, make([]health.Object, len(manifest)), judge.RulesOf(manifest)}
	for i, u := range manifest {
		r.objects.objects[i] = health.ObjectOf(u, r.release.Namespace)
	}
	remember(r)
}

func recordName(release string, version int) string {
	return storage.HelmStorageType + "." + release + ".v" + strconv.Itoa(version)
}

// encode returns the record's Secret. The record must not be set aside.
func (r *record) encode(times map[string]string) (_ *corev1.Secret, err error) {
	release := r.release
	stored, err := r.stored.With(release)
	if err != nil {
		return nil, fmt.Errorf("encoding release %s: %w", release.Name, err)
	}
	r.stored = stored
	labels := maps.Clone(times)
	maps.Copy(labels, release.Labels)
	labels["name"] = release.Name
	labels["owner"] = "helm"
	labels["status"] = release.Info.Status.String()
	labels["version"] = strconv.Itoa(release.Version)
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: recordName(release.Name, release.Version), Labels: labels},
		Type:       recordType,
		Data:       map[string][]byte{recordKey: stored.Encode()},
	}, nil
}

// decode fills the record from its Secret. Only a record that is never acted on may be for any namespace, as Flux's are.
func (r *record) decode(ctx context.Context, secret *metav1.ObjectMeta, stored helmrecord.Record, anyNamespace bool) error {
	var read struct {
		releasev1.Release
		Chart struct{ Metadata *chartv2.Metadata } `json:"chart"`
	}
	release := &read.Release
	err := unmarshal(ctx, stored, &read)
	if err == nil && (release.Info == nil || read.Chart.Metadata == nil || slices.Contains(release.Hooks, nil) ||
		// Helm acts on the name and namespace inside the record, with the rights of whoever reads it.
		recordName(release.Name, release.Version) != secret.Name || release.Namespace != secret.Namespace && !anyNamespace) {
		err = errUnreadable
	}
	if err == nil {
		r.revision, err = revision.Of(revision.Content{
			Chart: read.Chart.Metadata.Name, Version: read.Chart.Metadata.Version, ReleaseName: release.Name, ReleaseNamespace: release.Namespace, Values: release.Config,
			Patches: patchesOf(release),
		})
	}
	if err != nil {
		return fmt.Errorf("reading Secret %s/%s: %w", secret.Namespace, secret.Name, err)
	}
	r.labels = map[string]string{}
	maps.Copy(r.labels, secret.Labels)
	r.labels["status"] = release.Info.Status.String()
	release.Chart, release.Labels = &chartv2.Chart{Metadata: read.Chart.Metadata}, maps.Clone(r.labels)
	for _, key := range driver.GetSystemLabels() {
		delete(release.Labels, key)
	}
	r.release, r.stored, r.whole = release, stored, true
	r.description, r.resourceVersion = release.Info.Description, secret.ResourceVersion
	return nil
}

// patchesOf returns the digest of the patches that a release was rendered with. It may consist of hooks alone.
func patchesOf(release *releasev1.Release) string {
	key := types.NamespacedName{Namespace: release.Namespace, Name: release.Name}
	digest := patches.DigestIn(key, release.Manifest)
	if digest == "" && len(release.Hooks) > 0 {
		return patches.DigestIn(key, release.Hooks[0].Manifest)
	}
	return digest
}

// unmarshal decodes a record, and reserves the memory for that. Its error has no detail,
// which could quote values.
func unmarshal[T any](ctx context.Context, stored helmrecord.Record, into *T) error {
	free, err := memory.Reserve(ctx, stored.Size())
	if err != nil {
		return err
	}
	defer free()
	text, err := stored.Unpack()
	if err != nil {
		return errUnreadable
	}
	size, err := helmrecord.Weigh(text)
	if err != nil {
		return fmt.Errorf("%w: %w", errUnreadable, err)
	}
	if _, err := memory.Reserve(ctx, size); err != nil {
		return err
	}
	if json.Unmarshal(text, into) != nil {
		return errUnreadable
	}
	return nil
}

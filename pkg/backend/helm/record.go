package helm

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"strconv"
	"sync"

	rcommon "helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The format of Helm's Secret driver. Tests read and write it with Helm's own.
const (
	recordType = "helm.sh/release.v1"
	recordKey  = "release"
	// maxRecord bounds a record once it is unpacked: whoever can write to the namespace can write one.
	maxRecord = 64 << 20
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
	// release is nil until the record has been read.
	release *releasev1.Release
}

func (r *record) status() rcommon.Status { return rcommon.Status(r.labels["status"]) }

func recordName(release string, version int) string {
	return storage.HelmStorageType + "." + release + ".v" + strconv.Itoa(version)
}

// A compressor takes about 1 MiB to set up, which is more than the rest of a small install.
var compressors = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// pack spends the time of Helm's best compression only on a record that would not fit into a Secret otherwise.
func pack(release *releasev1.Release) ([]byte, error) {
	var packed bytes.Buffer
	write := func(w *gzip.Writer) error {
		packed.Reset()
		w.Reset(&packed)
		return errors.Join(json.NewEncoder(w).Encode(release), w.Close())
	}
	pooled := compressors.Get().(*gzip.Writer)
	defer compressors.Put(pooled)
	err := write(pooled)
	if err == nil && base64.StdEncoding.EncodedLen(packed.Len()) > corev1.MaxSecretSize {
		best, _ := gzip.NewWriterLevel(nil, gzip.BestCompression) // It fails only on an invalid level.
		err = write(best)
	}
	return base64.StdEncoding.AppendEncode(nil, packed.Bytes()), err
}

func encodeRecord(release *releasev1.Release, times map[string]string) (*corev1.Secret, error) {
	packed, err := pack(release)
	if err != nil {
		return nil, fmt.Errorf("encoding release %s: %w", release.Name, err)
	}
	labels := maps.Clone(times)
	maps.Copy(labels, release.Labels)
	labels["name"] = release.Name
	labels["owner"] = "helm"
	labels["status"] = release.Info.Status.String()
	labels["version"] = strconv.Itoa(release.Version)
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: recordName(release.Name, release.Version), Labels: labels},
		Type:       recordType,
		Data:       map[string][]byte{recordKey: packed},
	}, nil
}

// decode fills the record from its Secret. Its error has no detail, which could quote values.
func (r *record) decode(secret *corev1.Secret) error {
	release := &releasev1.Release{}
	data, err := unpack(secret.Data[recordKey])
	if err != nil || json.Unmarshal(data, release) != nil ||
		release.Info == nil || release.Chart == nil || release.Chart.Metadata == nil ||
		// Helm acts on the name and namespace inside the record, with the rights of whoever reads it.
		recordName(release.Name, release.Version) != secret.Name || release.Namespace != secret.Namespace {
		return fmt.Errorf("reading Secret %s/%s: %w", secret.Namespace, secret.Name, errUnreadable)
	}
	r.labels = map[string]string{}
	maps.Copy(r.labels, secret.Labels)
	r.labels["status"] = release.Info.Status.String()
	release.Labels = maps.Clone(r.labels)
	for _, key := range driver.GetSystemLabels() {
		delete(release.Labels, key)
	}
	r.release, r.description, r.resourceVersion = release, release.Info.Description, secret.ResourceVersion
	return nil
}

func unpack(encoded []byte) ([]byte, error) {
	data, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil || !bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		return data, err
	}
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(r, maxRecord))
}

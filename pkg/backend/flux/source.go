package flux

import (
	"maps"
	"path"
	"strings"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/catalog"
	"strata.dev/strata/pkg/revision"
)

// source is what Flux needs to fetch one chart: a chart with its repository, or else an artifact.
//
// All of it lies in the Catalog's namespace and is shared by the Catalog's Apps. So an index is fetched once for
// the fleet, and credentials never come within reach of a tenant.
type source struct {
	// credentials is set where Flux could not read the Catalog's own Secret.
	credentials *corev1.Secret
	repository  *sourcev1.HelmRepository
	chart       *sourcev1.HelmChart
	artifact    *sourcev1.ExternalArtifact
}

// id returns what a HelmRelease refers to.
func (s source) id() objectID {
	if s.artifact != nil {
		return objectID{sourcev1.ExternalArtifactKind, client.ObjectKeyFromObject(s.artifact)}
	}
	return objectID{sourcev1.HelmChartKind, client.ObjectKeyFromObject(s.chart)}
}

func (s source) ids() []objectID {
	if s.repository == nil {
		return []objectID{s.id()}
	}
	return []objectID{s.id(), {sourcev1.HelmRepositoryKind, client.ObjectKeyFromObject(s.repository)}}
}

// sourceFor describes the source of a change's chart, at the mirror that served it. The Secret is the Catalog's, if any.
func sourceFor(instance, shard string, change backend.Change, secret *corev1.Secret) source {
	from := change.Repository
	metadata := func(name string) metav1.ObjectMeta {
		labels := map[string]string{instanceLabel: instance}
		if shard != "" {
			labels[appv1.ShardLabel] = shard
		}
		return metav1.ObjectMeta{
			Namespace: change.Catalog.Namespace, Name: name, Labels: labels,
			Annotations: map[string]string{catalogAnnotation: change.Catalog.Name},
		}
	}
	location, entry := from.URL, from.Entry
	if from.OCI {
		// The mirror itself may be an index that points into a registry.
		location, entry = path.Split(from.ChartURL)
		location = strings.TrimSuffix(location, "/")
	}
	repositoryName := uniqueName("strata-"+change.Catalog.Name, instance, shard, change.Catalog.Name, location)
	readableChart := "strata-" + from.Entry + "-" + from.Version

	// A HelmRepository needs an index. helm-controller can fetch an archive by itself, but only anonymously.
	if from.Internal && !from.OCI && from.Credentials.Username == "" && len(from.Credentials.CA) == 0 {
		artifact := &sourcev1.ExternalArtifact{ObjectMeta: metadata(uniqueName(readableChart, repositoryName, from.ChartURL, change.Chart.Digest))}
		artifact.Status.Artifact = &fluxmeta.Artifact{
			// A revision without a digest in it keeps helm-controller from rewriting the chart's version.
			Revision: change.Chart.Version, Digest: change.Chart.Digest,
			URL: from.ChartURL, Path: from.Entry + "-" + from.Version + ".tgz",
		}
		artifact.Annotations[chartAnnotation] = chartID(change.Chart.Name, change.Chart.Version)
		return source{artifact: artifact}
	}

	s := source{repository: &sourcev1.HelmRepository{
		ObjectMeta: metadata(repositoryName),
		Spec:       sourcev1.HelmRepositorySpec{URL: location, Interval: metav1.Duration{Duration: interval}, Provider: sourcev1.GenericOCIProvider},
	}}
	version := from.Version
	if from.OCI {
		// An OCIRepository would replace the version's build metadata with a digest, and so change what is rendered.
		s.repository.Spec.Type, s.repository.Spec.Insecure = sourcev1.HelmRepositoryTypeOCI, from.PlainHTTP
		version = versionOfTag(from.Tag)
	}
	s.chart = &sourcev1.HelmChart{
		ObjectMeta: metadata(uniqueName(readableChart, repositoryName, entry, version)),
		Spec: sourcev1.HelmChartSpec{
			Chart:             entry,
			Version:           version,
			SourceRef:         sourcev1.LocalHelmChartSourceReference{Kind: sourcev1.HelmRepositoryKind, Name: repositoryName},
			Interval:          metav1.Duration{Duration: interval},
			ReconcileStrategy: sourcev1.ReconcileStrategyChartVersion,
		},
	}
	s.chart.Annotations[chartAnnotation] = chartID(change.Chart.Name, change.Chart.Version)
	s.authenticate(from, secret)
	return s
}

func chartID(name, version string) string { return name + "@" + revision.CanonicalVersion(version) }

// versionOfTag undoes the spelling of build metadata in an OCI tag. Helm's registry client spells it again.
func versionOfTag(tag string) string {
	return strings.ReplaceAll(tag, "_", "+")
}

// authenticate prefers the Catalog's own Secret, so that Flux follows its rotation.
func (s *source) authenticate(from catalog.Repository, secret *corev1.Secret) {
	credentials := from.Credentials
	if len(credentials.CA) > 0 && secret != nil {
		s.repository.Spec.CertSecretRef = &fluxmeta.LocalObjectReference{Name: secret.Name}
	}
	switch {
	case credentials.Username == "" && credentials.Password == "":
	case fluxCanRead(secret, from) && host(s.repository.Spec.URL) == host(from.URL):
		s.repository.Spec.SecretRef = &fluxmeta.LocalObjectReference{Name: secret.Name}
	default:
		s.credentials = &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: s.repository.Namespace, Name: s.repository.Name, Labels: maps.Clone(s.repository.Labels)},
			Data: map[string][]byte{
				corev1.BasicAuthUsernameKey: []byte(credentials.Username),
				corev1.BasicAuthPasswordKey: []byte(credentials.Password),
			},
		}
		s.repository.Spec.SecretRef = &fluxmeta.LocalObjectReference{Name: s.credentials.Name}
	}
}

// fluxCanRead reports whether source-controller would find the same credentials in the Secret as Strata did.
// It reads a Docker config only for a registry, and only from a Secret of that type.
func fluxCanRead(secret *corev1.Secret, from catalog.Repository) bool {
	if secret == nil {
		return false
	}
	if from.OCI && secret.Type == corev1.SecretTypeDockerConfigJson {
		return len(secret.Data[corev1.BasicAuthUsernameKey]) == 0
	}
	return string(secret.Data[corev1.BasicAuthUsernameKey]) == from.Credentials.Username &&
		string(secret.Data[corev1.BasicAuthPasswordKey]) == from.Credentials.Password
}

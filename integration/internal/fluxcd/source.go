package fluxcd

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"helm.sh/helm/v4/pkg/registry"
	repo "helm.sh/helm/v4/pkg/repo/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"oras.land/oras-go/v2/registry/remote/auth"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/yaml"
)

const (
	fetchTimeout = time.Minute
	// sourceRetry stands in for source-controller's backoff.
	sourceRetry = 10 * time.Second
)

// reconcileRepository fetches the index only when it is asked to, so that the index goes stale.
func (s *standIn) reconcileRepository(ctx context.Context, request reconcile.Request) (result reconcile.Result, err error) {
	repository := &sourcev1.HelmRepository{}
	if err := s.live.Get(ctx, request.NamespacedName, repository); err != nil || repository.Spec.Type == sourcev1.HelmRepositoryTypeOCI {
		return result, client.IgnoreNotFound(err)
	}
	before, status := repository.DeepCopy(), &repository.Status
	status.LastHandledReconcileAt = requestOf(repository)
	if digest, err := s.fetchIndex(ctx, repository); err != nil {
		setCondition(&status.Conditions, repository.Generation, fluxmeta.ReadyCondition, metav1.ConditionFalse,
			fluxmeta.FailedReason, "failed to fetch Helm repository index: "+err.Error())
		result.RequeueAfter = sourceRetry
	} else {
		status.Artifact, status.ObservedGeneration = artifactOf(digest, digest), repository.Generation
		setCondition(&status.Conditions, repository.Generation, fluxmeta.ReadyCondition, metav1.ConditionTrue, fluxmeta.SucceededReason, "stored artifact")
	}
	return result, s.live.Status().Patch(ctx, repository, client.MergeFrom(before))
}

func (s *standIn) fetchIndex(ctx context.Context, repository *sourcev1.HelmRepository) (digest string, err error) {
	access, err := s.accessTo(ctx, repository)
	if err != nil {
		return "", err
	}
	text, err := access.get(ctx, strings.TrimSuffix(repository.Spec.URL, "/")+"/index.yaml")
	if err != nil {
		return "", err
	}
	index := &repo.IndexFile{}
	if err := yaml.Unmarshal(text, index); err != nil {
		return "", err
	}
	index.SortEntries()
	s.indexes.Store(digestOf(text), index)
	return digestOf(text), nil
}

func (s *standIn) reconcileChart(ctx context.Context, request reconcile.Request) (result reconcile.Result, err error) {
	chart := &sourcev1.HelmChart{}
	if err := s.live.Get(ctx, request.NamespacedName, chart); err != nil {
		return result, client.IgnoreNotFound(err)
	}
	before, status := chart.DeepCopy(), &chart.Status
	status.LastHandledReconcileAt = requestOf(chart)
	if chart.Spec.Suspend {
		status.ObservedGeneration = chart.Generation
		return result, s.live.Status().Patch(ctx, chart, client.MergeFrom(before))
	}
	meta.RemoveStatusCondition(&status.Conditions, fluxmeta.StalledCondition)

	archive, reason, err := s.fetchChart(ctx, chart)
	switch {
	case err == nil:
		s.archives.Store(digestOf(archive), archive)
		status.Artifact, status.ObservedGeneration = artifactOf(chart.Spec.Version, digestOf(archive)), chart.Generation
		setCondition(&status.Conditions, chart.Generation, fluxmeta.ReadyCondition, metav1.ConditionTrue, reason, "pulled chart")
	case reason == invalidReference:
		status.ObservedGeneration = chart.Generation
		setCondition(&status.Conditions, chart.Generation, fluxmeta.StalledCondition, metav1.ConditionTrue, reason, err.Error())
		setCondition(&status.Conditions, chart.Generation, fluxmeta.ReadyCondition, metav1.ConditionFalse, reason, err.Error())
	default:
		setCondition(&status.Conditions, chart.Generation, fluxmeta.ReadyCondition, metav1.ConditionFalse, reason, err.Error())
		result.RequeueAfter = time.Second
		if reason == pullError {
			result.RequeueAfter = sourceRetry
		}
	}
	return result, s.live.Status().Patch(ctx, chart, client.MergeFrom(before))
}

const (
	invalidReference = "InvalidChartReference"
	pullError        = "ChartPullError"
)

func (s *standIn) fetchChart(ctx context.Context, chart *sourcev1.HelmChart) (archive []byte, reason string, err error) {
	repository := &sourcev1.HelmRepository{}
	if err := s.live.Get(ctx, types.NamespacedName{Namespace: chart.Namespace, Name: chart.Spec.SourceRef.Name}, repository); err != nil {
		return nil, "SourceUnavailable", fmt.Errorf("failed to get source: %w", err)
	}
	access, err := s.accessTo(ctx, repository)
	if err != nil {
		return nil, sourcev1.AuthenticationFailedReason, err
	}
	if held := chart.Status.Artifact; held.HasRevision(chart.Spec.Version) {
		// A version is downloaded once.
		stored, _ := s.archives.Load(held.Digest)
		return stored.([]byte), sourcev1.ChartPullSucceededReason, nil
	}
	switch indexed := repository.Status.Artifact; {
	case repository.Spec.Type == sourcev1.HelmRepositoryTypeOCI:
		archive, err = access.pull(repository, chart.Spec.Chart, chart.Spec.Version)
	case indexed == nil:
		return nil, "NoSourceArtifact", fmt.Errorf("no artifact available for HelmRepository source '%s'", repository.Name)
	default:
		chart.Status.ObservedSourceArtifactRevision = indexed.Revision
		index, _ := s.indexes.Load(indexed.Digest)
		entry, notFound := index.(*repo.IndexFile).Get(chart.Spec.Chart, chart.Spec.Version)
		if notFound != nil || len(entry.URLs) == 0 {
			return nil, invalidReference, fmt.Errorf("invalid chart reference: no '%s' chart with version matching '%s' found", chart.Spec.Chart, chart.Spec.Version)
		}
		var location string
		if location, err = repo.ResolveReferenceURL(repository.Spec.URL, entry.URLs[0]); err == nil {
			archive, err = access.get(ctx, location)
		}
	}
	if err != nil {
		return nil, pullError, fmt.Errorf("chart pull error: %w", err)
	}
	return archive, sourcev1.ChartPullSucceededReason, nil
}

// access is a way into a repository. The zero value is anonymous.
type access struct {
	host, username, password string
	roots                    *x509.CertPool
	// asStored is set for source-controller, which like Helm ignores a Content-Encoding.
	asStored bool
}

// accessTo reads only the forms of Secret that source-controller does.
func (s *standIn) accessTo(ctx context.Context, repository *sourcev1.HelmRepository) (access, error) {
	location, err := url.Parse(repository.Spec.URL)
	if err != nil {
		return access{}, err
	}
	a := access{host: location.Host, asStored: true}
	var secret corev1.Secret
	if ref := repository.Spec.CertSecretRef; ref != nil {
		if err := s.live.Get(ctx, types.NamespacedName{Namespace: repository.Namespace, Name: ref.Name}, &secret); err != nil {
			return access{}, err
		}
		a.roots = x509.NewCertPool()
		a.roots.AppendCertsFromPEM(secret.Data["ca.crt"])
	}
	if repository.Spec.SecretRef == nil {
		return a, nil
	}
	if err := s.live.Get(ctx, types.NamespacedName{Namespace: repository.Namespace, Name: repository.Spec.SecretRef.Name}, &secret); err != nil {
		return access{}, err
	}
	if repository.Spec.Type != sourcev1.HelmRepositoryTypeOCI || secret.Type != corev1.SecretTypeDockerConfigJson {
		a.username, a.password = string(secret.Data["username"]), string(secret.Data["password"])
		return a, nil
	}
	var docker struct {
		Auths map[string]struct{ Username, Password, Auth string }
	}
	if err := json.Unmarshal(secret.Data[corev1.DockerConfigJsonKey], &docker); err != nil {
		return access{}, err
	}
	for server, login := range docker.Auths {
		if host, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(server, "https://"), "http://"), "/"); host != a.host {
			continue
		}
		a.username, a.password = login.Username, login.Password
		if pair, err := base64.StdEncoding.DecodeString(login.Auth); err == nil && len(pair) > 0 {
			a.username, a.password, _ = strings.Cut(string(pair), ":")
		}
	}
	return a, nil
}

func (a access) client() *http.Client {
	return &http.Client{Timeout: fetchTimeout, Transport: &http.Transport{
		DisableKeepAlives: true, DisableCompression: a.asStored,
		TLSClientConfig: &tls.Config{RootCAs: a.roots, MinVersion: tls.VersionTLS12},
	}}
}

func (a access) get(ctx context.Context, location string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location, http.NoBody)
	if err != nil {
		return nil, err
	}
	if a.username != "" && request.URL.Host == a.host {
		request.SetBasicAuth(a.username, a.password)
	}
	response, err := a.client().Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("failed to fetch %s : %s", location, response.Status)
	}
	return io.ReadAll(response.Body)
}

func (a access) pull(repository *sourcev1.HelmRepository, chart, version string) ([]byte, error) {
	authorizer := auth.Client{Client: a.client(), Credential: auth.StaticCredential(a.host, auth.Credential{Username: a.username, Password: a.password})}
	options := []registry.ClientOption{registry.ClientOptHTTPClient(a.client()), registry.ClientOptAuthorizer(authorizer)}
	if repository.Spec.Insecure {
		options = append(options, registry.ClientOptPlainHTTP())
	}
	puller, err := registry.NewClient(options...)
	if err != nil {
		return nil, err
	}
	pulled, err := puller.Pull(strings.TrimPrefix(repository.Spec.URL, "oci://") + "/" + chart + ":" + version)
	if err != nil {
		return nil, err
	}
	return pulled.Chart.Data, nil
}

func artifactOf(revision, digest string) *fluxmeta.Artifact {
	return &fluxmeta.Artifact{Revision: revision, Digest: digest, Path: digest, URL: "http://artifacts.invalid/" + digest, LastUpdateTime: metav1.Now()}
}

func digestOf(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }

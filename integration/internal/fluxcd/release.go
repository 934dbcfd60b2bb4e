package fluxcd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"helm.sh/helm/v4/pkg/chart/common"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	releasecommon "helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/yaml"
)

const (
	// sourceWait is helm-controller's --requeue-dependency, and errorWait stands in for its backoff.
	sourceWait = 30 * time.Second
	errorWait  = 2 * time.Second
)

// outcome is how a pass ended.
type outcome struct {
	// observed says whether the pass counts as having observed its generation.
	observed bool
	again    time.Duration
}

func (s *standIn) reconcileRelease(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	hr := &helmv2.HelmRelease{}
	if err := s.live.Get(ctx, request.NamespacedName, hr); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if hr.DeletionTimestamp == nil && controllerutil.AddFinalizer(hr, helmv2.HelmReleaseFinalizer) {
		if err := s.live.Update(ctx, hr); err != nil {
			return reconcile.Result{}, err
		}
	}
	p := &pass{standIn: s, hr: hr, written: hr.DeepCopy()}
	end, err := outcome{observed: true}, error(nil)
	switch {
	case hr.DeletionTimestamp != nil:
		return p.finalize(ctx)
	case !hr.Spec.Suspend:
		end, err = p.run(ctx)
	}
	hr.Status.LastHandledReconcileAt = requestOf(hr)
	if end.observed {
		hr.Status.ObservedGeneration = hr.Generation
	}
	return reconcile.Result{RequeueAfter: end.again}, client.IgnoreNotFound(errors.Join(err, p.flush(ctx)))
}

func (p *pass) run(ctx context.Context) (outcome, error) {
	p.unmark(fluxmeta.StalledCondition)
	p.mark(fluxmeta.ReconcilingCondition, metav1.ConditionTrue, fluxmeta.ProgressingReason, "Fulfilling prerequisites")
	if err := p.flush(ctx); err != nil {
		return outcome{}, err
	}
	blocked := func(reason string, cause error, again time.Duration) outcome {
		p.mark(fluxmeta.ReadyCondition, metav1.ConditionFalse, reason, cause.Error())
		return outcome{again: again}
	}
	if err := p.applyTemplate(ctx); err != nil {
		return outcome{}, err
	}
	if again, err := p.checkDependencies(ctx); err != nil {
		return blocked(helmv2.DependencyNotReadyReason, err, again), nil
	}
	chart, digest, err := p.loadChart(ctx)
	if errors.Is(err, errSourceNotReady) {
		return blocked("SourceNotReady", err, sourceWait), nil
	} else if err != nil {
		return blocked(helmv2.ArtifactFailedReason, err, errorWait), nil
	}
	values, err := p.loadValues(ctx)
	if err != nil {
		return blocked("ValuesError", err, errorWait), nil
	}

	waiting, interrupt := context.WithCancel(ctx)
	defer interrupt()
	p.waits.Store(p.hr.UID, interrupt)
	defer p.waits.Delete(p.hr.UID)
	helm, err := p.connect(waiting)
	if err != nil {
		return blocked("RESTClientError", err, errorWait), nil
	}
	// A change that came before the wait could be interrupted has a pass of its own coming.
	if live := (&helmv2.HelmRelease{}); p.live.Get(ctx, client.ObjectKeyFromObject(p.hr), live) != nil || live.Generation != p.hr.Generation {
		return outcome{again: errorWait}, nil
	}
	status := &p.hr.Status
	if newest := status.History.Latest(); newest != nil && newest.ChartName != chart.Name() &&
		p.hr.GetUpgrade().GetChartNameChangeStrategy() == helmv2.ChartNameChangeStrategyReinstall {
		if err := helm.uninstall(); err != nil {
			return blocked(helmv2.UninstallFailedReason, err, errorWait), nil
		}
		status.History = nil
	}
	status.StorageNamespace, status.LastAttemptedGeneration = p.hr.GetStorageNamespace(), p.hr.Generation
	status.LastAttemptedRevision, status.LastAttemptedRevisionDigest, status.LastAttemptedConfigDigest = chart.Metadata.Version, digest, digestOfValues(values)
	last, err := helm.unlock()
	if err != nil {
		return blocked("StateError", err, errorWait), nil
	}
	return p.release(ctx, helm, last, chart, values)
}

// release installs or upgrades, unless the last release is the one that this HelmRelease wants and has made itself.
func (p *pass) release(ctx context.Context, helm *helm, last *releasev1.Release, chart *chartv2.Chart, values map[string]any) (outcome, error) {
	status := &p.hr.Status
	forced, newest := fluxmeta.ShouldHandleForceRequest(p.hr), status.History.Latest()
	managed := last != nil && newest != nil && newest.Version == last.Version
	if managed && !forced && last.Info.Status == releasecommon.StatusDeployed && newest.ChartName == chart.Name() &&
		newest.ChartVersion == chart.Metadata.Version && newest.ConfigDigest == status.LastAttemptedConfigDigest &&
		status.ObservedPostRenderersDigest == postRenderersDigest(p.hr) {
		return p.succeed(ctx, helmv2.UpgradeSucceededReason, nil)
	}
	if !managed {
		status.History = nil
	}
	act, succeeded, failed := helm.upgrade, helmv2.UpgradeSucceededReason, helmv2.UpgradeFailedReason
	status.LastAttemptedReleaseAction = helmv2.ReleaseActionUpgrade
	if last == nil || last.Info.Status == releasecommon.StatusUninstalled {
		act, succeeded, failed = helm.install, helmv2.InstallSucceededReason, helmv2.InstallFailedReason
		status.LastAttemptedReleaseAction = helmv2.ReleaseActionInstall
	}
	p.mark(fluxmeta.ReadyCondition, metav1.ConditionUnknown, fluxmeta.ProgressingReason, fmt.Sprintf("Running '%s' action", status.LastAttemptedReleaseAction))
	if err := p.flush(ctx); err != nil {
		return outcome{}, err
	}

	failure := act(chart, values)
	made, err := helm.last()
	if err != nil && failure == nil {
		p.mark(fluxmeta.ReadyCondition, metav1.ConditionFalse, "StateError", "Could not determine release state: "+err.Error())
		return outcome{again: errorWait}, nil
	}
	if made != nil && last != nil && made.Version == last.Version {
		made = nil
	}
	// Someone else's revision has come on top. helm-controller stays Ready, and leaves the next upgrade to its retry.
	if retry := p.hr.GetActiveRetry(false); retry != nil && failure == nil && made != nil && last != nil && made.Version > last.Version+1 {
		p.mark(fluxmeta.ReadyCondition, metav1.ConditionTrue, succeeded, "Helm "+string(status.LastAttemptedReleaseAction)+" succeeded")
		p.mark(fluxmeta.ReconcilingCondition, metav1.ConditionTrue, fluxmeta.ProgressingWithRetryReason, "retrying after "+retry.GetRetryInterval().String())
		return outcome{observed: true, again: retry.GetRetryInterval()}, nil
	}
	if failure == nil {
		return p.succeed(ctx, succeeded, made)
	}
	message := fmt.Sprintf("Helm %s failed for release %s/%s with chart %s@%s: %v", status.LastAttemptedReleaseAction,
		p.hr.GetReleaseNamespace(), p.hr.GetReleaseName(), chart.Name(), chart.Metadata.Version, failure)
	p.mark(helmv2.ReleasedCondition, metav1.ConditionFalse, failed, message)
	p.mark(fluxmeta.ReadyCondition, metav1.ConditionFalse, failed, message)
	p.record(made)
	// A chart that fails to render leaves no record, and its generation need not count as observed.
	end := outcome{observed: made != nil}
	if retry := p.hr.GetActiveRetry(false); retry != nil {
		end.again = retry.GetRetryInterval()
	} else {
		p.unmark(fluxmeta.ReconcilingCondition)
		p.mark(fluxmeta.StalledCondition, metav1.ConditionTrue, "RetriesExceeded", "Failed after 1 attempt(s)")
	}
	return end, p.flush(ctx)
}

// succeed turns Ready before the history shows the release, and leaves observedGeneration for last.
func (p *pass) succeed(ctx context.Context, reason string, made *releasev1.Release) (outcome, error) {
	if !meta.IsStatusConditionTrue(p.hr.Status.Conditions, helmv2.ReleasedCondition) || made != nil {
		p.mark(helmv2.ReleasedCondition, metav1.ConditionTrue, reason, "Helm "+string(p.hr.Status.LastAttemptedReleaseAction)+" succeeded")
	}
	released := meta.FindStatusCondition(p.hr.Status.Conditions, helmv2.ReleasedCondition)
	p.mark(fluxmeta.ReadyCondition, metav1.ConditionTrue, released.Reason, released.Message)
	p.record(made)
	p.hr.Status.ObservedPostRenderersDigest = postRenderersDigest(p.hr)
	err := p.flush(ctx)
	p.unmark(fluxmeta.ReconcilingCondition)
	return outcome{observed: true, again: p.hr.GetRequeueAfter()}, err
}

func (p *pass) record(made *releasev1.Release) {
	if made == nil {
		return
	}
	history, metadata := p.hr.Status.History, made.Chart.Metadata
	p.hr.Status.History = slices.Insert(history[:min(len(history), 4)], 0, &helmv2.Snapshot{
		Name: made.Name, Namespace: made.Namespace, Version: made.Version, Status: made.Info.Status.String(),
		Action: p.hr.Status.LastAttemptedReleaseAction, Digest: digestOf([]byte(made.Manifest)), ConfigDigest: digestOfValues(made.Config),
		ChartName: metadata.Name, ChartVersion: metadata.Version, AppVersion: metadata.AppVersion,
		FirstDeployed: metav1.NewTime(made.Info.FirstDeployed), LastDeployed: metav1.NewTime(made.Info.LastDeployed),
	})
}

// finalize skips the uninstall if the HelmRelease is suspended, has never released, or has lost its kubeconfig.
func (p *pass) finalize(ctx context.Context) (reconcile.Result, error) {
	if !p.hr.Spec.Suspend && len(p.hr.Status.History) > 0 {
		helm, err := p.connect(ctx)
		if err == nil {
			err = helm.uninstall()
		} else if apierrors.IsNotFound(err) {
			err = nil
		}
		if err != nil {
			p.mark(fluxmeta.ReadyCondition, metav1.ConditionFalse, helmv2.UninstallFailedReason, "Helm uninstall failed: "+err.Error())
			return reconcile.Result{RequeueAfter: errorWait}, p.flush(ctx)
		}
	}
	controllerutil.RemoveFinalizer(p.hr, helmv2.HelmReleaseFinalizer)
	return reconcile.Result{}, client.IgnoreNotFound(p.live.Patch(ctx, p.hr, client.MergeFrom(p.written)))
}

var errSourceNotReady = errors.New("is not ready")

// loadChart also returns the digest that an OCIRepository's chart gets as its build.
func (p *pass) loadChart(ctx context.Context) (_ *chartv2.Chart, digest string, _ error) {
	key, kind := sourceOf(p.hr)
	source := map[string]interface {
		client.Object
		sourcev1.Source
		GetConditions() []metav1.Condition
	}{
		sourcev1.HelmChartKind: &sourcev1.HelmChart{}, sourcev1.OCIRepositoryKind: &sourcev1.OCIRepository{},
		sourcev1.ExternalArtifactKind: &sourcev1.ExternalArtifact{},
	}[kind]
	if err := p.live.Get(ctx, key, source); err != nil {
		return nil, "", fmt.Errorf("could not get Source object: %w", err)
	}
	artifact, observed := source.GetArtifact(), source.GetGeneration()
	switch s := source.(type) {
	case *sourcev1.HelmChart:
		observed = s.Status.ObservedGeneration
	case *sourcev1.OCIRepository:
		observed = s.Status.ObservedGeneration
	}
	if artifact == nil || observed != source.GetGeneration() {
		why := "latest generation of object has not been reconciled"
		if ready := meta.FindStatusCondition(source.GetConditions(), fluxmeta.ReadyCondition); ready != nil && ready.Status == metav1.ConditionFalse {
			why = ready.Message
		}
		return nil, "", fmt.Errorf("%s '%s' %w: %s", kind, key, errSourceNotReady, why)
	}
	stored, _ := p.archives.Load(artifact.Digest)
	archive, _ := stored.([]byte)
	if kind == sourcev1.ExternalArtifactKind {
		var err error
		if archive, err = (access{}).get(ctx, artifact.URL); err != nil {
			return nil, "", fmt.Errorf("could not load chart: %w", err)
		}
	}
	if digestOf(archive) != artifact.Digest {
		return nil, "", errors.New("could not load chart: integrity failure")
	}
	chart, err := loader.LoadArchive(bytes.NewReader(archive))
	if err == nil && kind == sourcev1.OCIRepositoryKind {
		digest = artifact.Digest
		chart.Metadata.Version += "+" + strings.TrimPrefix(digest, "sha256:")[:12]
	}
	return chart, digest, err
}

func (p *pass) loadValues(ctx context.Context) (map[string]any, error) {
	values := map[string]any{}
	for _, ref := range p.hr.Spec.ValuesFrom {
		var secret corev1.Secret
		if err := p.live.Get(ctx, types.NamespacedName{Namespace: p.hr.Namespace, Name: ref.Name}, &secret); err != nil {
			return nil, fmt.Errorf("could not resolve Secret chart values reference: %w", err)
		}
		layer, err := common.ReadValues(secret.Data[ref.GetValuesKey()])
		if err != nil {
			return nil, err
		}
		values = loader.MergeMaps(values, layer)
	}
	return loader.MergeMaps(values, p.hr.GetValues()), nil
}

func digestOfValues(values map[string]any) string {
	if len(values) == 0 {
		return digestOf(nil)
	}
	text, _ := yaml.Marshal(values) // They were read from YAML.
	return digestOf(text)
}

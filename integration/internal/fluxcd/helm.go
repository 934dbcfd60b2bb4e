package fluxcd

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"helm.sh/helm/v4/pkg/action"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/kube"
	releasecommon "helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/pkg/target"
)

// helm runs the Helm SDK for one HelmRelease, with the options that helm-controller would give it.
type helm struct {
	hr     *helmv2.HelmRelease
	config *action.Configuration
	client *kubeClient
}

// connect returns a helm whose waits end with ctx.
func (p *pass) connect(ctx context.Context) (*helm, error) {
	cluster, err := p.targetOf(ctx)
	if err != nil {
		return nil, err
	}
	getter, err := newGetter(cluster, p.hr.GetReleaseNamespace())
	if err != nil {
		return nil, err
	}
	config := action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))
	if err := config.Init(getter, p.hr.GetStorageNamespace(), "secret"); err != nil {
		return nil, err
	}
	exprs, err := evaluatorsOf(p.hr.Spec.HealthCheckExprs)
	if err != nil {
		return nil, err
	}
	client := &kubeClient{Client: config.KubeClient.(*kube.Client), waiter: waiter{ctx: ctx, cluster: cluster, exprs: exprs}}
	config.KubeClient = client
	return &helm{hr: p.hr, config: config, client: client}, nil
}

func (p *pass) targetOf(ctx context.Context) (*target.Client, error) {
	switch spec := &p.hr.Spec; {
	case spec.KubeConfig != nil:
		ref, secret := spec.KubeConfig.SecretRef, &corev1.Secret{}
		if err := p.live.Get(ctx, types.NamespacedName{Namespace: p.hr.Namespace, Name: ref.Name}, secret); err != nil {
			return nil, fmt.Errorf("could not get KubeConfig secret: %w", err)
		}
		secret.Data = map[string][]byte{"value": secret.Data[cmp.Or(ref.Key, "value")]}
		return p.targets.Remote(secret)
	case spec.ServiceAccountName != "":
		return p.targets.Impersonate(types.NamespacedName{Namespace: p.hr.Namespace, Name: spec.ServiceAccountName})
	}
	return p.targets.Local(), nil
}

// last returns the newest release, or nil.
func (h *helm) last() (*releasev1.Release, error) {
	last, err := h.config.Releases.Last(h.hr.GetReleaseName())
	if errors.Is(err, driver.ErrReleaseNotFound) {
		err = nil
	}
	release, _ := last.(*releasev1.Release)
	return release, err
}

// unlock is last, and marks a pending release as failed.
func (h *helm) unlock() (*releasev1.Release, error) {
	last, err := h.last()
	if last == nil || !last.Info.Status.IsPending() {
		return last, err
	}
	last.SetStatus(releasecommon.StatusFailed, "Release unlocked from stale state")
	return last, h.config.Releases.Update(last)
}

func (h *helm) install(chart *chartv2.Chart, values map[string]any) error {
	spec := h.hr.GetInstall()
	install := action.NewInstall(h.config)
	install.ReleaseName, install.Namespace = h.hr.GetReleaseName(), h.hr.GetReleaseNamespace()
	install.Timeout, install.WaitStrategy = spec.GetTimeout(h.hr.GetTimeout()).Duration, strategy(spec.DisableWait)
	install.CreateNamespace = spec.CreateNamespace
	install.Replace, install.TakeOwnership, install.DisableHooks = spec.Replace, !spec.DisableTakeOwnership, spec.DisableHooks
	install.ServerSideApply = spec.ServerSideApply == nil || *spec.ServerSideApply
	install.ForceConflicts, install.SkipCRDs, install.PostRenderer = install.ServerSideApply, true, postRendererOf(h.hr)
	if spec.CRDs != helmv2.Skip {
		if err := h.applyCRDs(chart); err != nil {
			return err
		}
	}
	_, err := install.Run(chart, values)
	return err
}

func (h *helm) upgrade(chart *chartv2.Chart, values map[string]any) error {
	last, err := h.last()
	if err != nil || last == nil {
		return errors.Join(driver.ErrNoDeployedReleases, err)
	}
	spec := h.hr.GetUpgrade()
	upgrade := action.NewUpgrade(h.config)
	upgrade.Namespace, upgrade.MaxHistory, upgrade.ResetValues = h.hr.GetReleaseNamespace(), h.hr.GetMaxHistory(), true
	upgrade.Timeout, upgrade.WaitStrategy = spec.GetTimeout(h.hr.GetTimeout()).Duration, strategy(spec.DisableWait)
	upgrade.TakeOwnership, upgrade.DisableHooks = !spec.DisableTakeOwnership, spec.DisableHooks
	upgrade.ForceConflicts = last.ApplyMethod == string(releasev1.ApplyMethodServerSideApply) && spec.ServerSideApply != helmv2.ServerSideApplyDisabled
	upgrade.ServerSideApply, upgrade.PostRenderer = strconv.FormatBool(upgrade.ForceConflicts), postRendererOf(h.hr)
	if spec.CRDs == helmv2.CreateReplace {
		if err := h.applyCRDs(chart); err != nil {
			return err
		}
	}
	_, err = upgrade.Run(h.hr.GetReleaseName(), chart, values)
	return err
}

func (h *helm) uninstall() error {
	if last, err := h.last(); last == nil || last.Info.Status == releasecommon.StatusUninstalled {
		return err
	}
	spec := h.hr.GetUninstall()
	uninstall := action.NewUninstall(h.config)
	uninstall.Timeout, uninstall.WaitStrategy = spec.GetTimeout(h.hr.GetTimeout()).Duration, strategy(spec.DisableWait)
	uninstall.KeepHistory, uninstall.DeletionPropagation = spec.KeepHistory, spec.GetDeletionPropagation()
	_, err := uninstall.Run(h.hr.GetReleaseName())
	return err
}

func (h *helm) applyCRDs(chart *chartv2.Chart) error {
	for _, file := range chart.CRDObjects() {
		crds, err := h.client.Build(bytes.NewReader(file.File.Data), false)
		if err == nil {
			_, err = h.client.Create(crds, kube.ClientCreateOptionServerSideApply(true, true))
		}
		if err == nil {
			err = h.client.waiter.wait(context.WithoutCancel(h.client.waiter.ctx), crds, time.Minute, false)
		}
		if err != nil {
			return fmt.Errorf("failed to apply CustomResourceDefinitions: %w", err)
		}
	}
	return nil
}

func strategy(disableWait bool) kube.WaitStrategy {
	if disableWait {
		return kube.HookOnlyStrategy
	}
	return kube.StatusWatcherStrategy
}

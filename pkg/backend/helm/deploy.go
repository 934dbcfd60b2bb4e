package helm

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"helm.sh/helm/v4/pkg/action"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/kube"
	rcommon "helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"

	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/health"
	"strata.dev/strata/pkg/target"
)

// firstStepDone is the description that lets the second step of an install follow even after a crash.
const firstStepDone = "First of two install steps complete"

// Deploy implements backend.Backend. After a failure it returns what is stored along with the error,
// or an empty Observation if it could not read that. A wait that ran out yields a *health.NotReadyError.
func (*Backend) Deploy(ctx context.Context, release backend.Release, change backend.Change) (backend.Observation, error) {
	// Should someone install the release meanwhile, the first record cannot be created, and the attempt ends there.
	h := emptyHistory(release.Target, release.Key)
	var err error
	if !change.Unrecorded {
		if h, err = loadHistory(ctx, release.Target, release.Key); err != nil {
			return backend.Observation{}, target.Explain(err)
		}
	}
	op := newOperation(ctx, release, h)
	err = op.deploy(change)
	observation, observeErr := op.history.observation()
	return observation, target.Explain(cmp.Or(err, observeErr))
}

func (op *operation) deploy(change backend.Change) error {
	op.timeout = op.release.App.Spec.Upgrade.Timeout.Duration()
	if op.history.running == nil {
		op.timeout = op.release.App.Spec.Install.Timeout.Duration()
	}
	done, err := op.isAt(change)
	if err != nil {
		return err
	}
	if done && op.history.latest().description != firstStepDone {
		return op.confirm(change)
	}
	if !done {
		if err := op.prepare(change); err != nil {
			return err
		}
		if op.history.running != nil {
			return op.upgrade(change, false)
		}
		if err := op.install(change); err != nil || op.history.latest().description != firstStepDone {
			return err
		}
	}
	if err := op.loadEarlier(); err != nil {
		return err
	}
	return op.upgrade(change, true)
}

// isAt reports whether the last operation succeeded, and deployed the change's revision.
func (op *operation) isAt(change backend.Change) (bool, error) {
	latest := op.history.latest()
	if latest == nil || latest.status() != rcommon.StatusDeployed {
		return false, nil
	}
	stored, err := revisionOf(latest.release)
	return stored == change.Revision, err
}

// confirm finishes a change that needs no new Helm revision.
func (op *operation) confirm(change backend.Change) error {
	if err := op.history.setMark(op.ctx, op.history.latest(), markOf(op.release)); err != nil {
		return err
	}
	if err := op.configureNamespace(op.ctx); err != nil || !change.Wait {
		return err
	}
	running, err := describe(op.history.latest().release)
	if err != nil {
		return err
	}
	return op.wait(func(ctx context.Context) error {
		return health.Wait(ctx, op.release.Target, running.Objects, op.release.Waiting)
	})
}

// prepare recovers from an interrupted operation and applies the CRDs, before an install or an upgrade.
func (op *operation) prepare(change backend.Change) error {
	if err := op.loadEarlier(); err != nil {
		return err
	}
	if latest := op.history.latest(); latest != nil && latest.status() == rcommon.StatusUninstalled {
		op.unfinished = nil // The uninstall kept these objects on purpose, so they must not be pruned.
	} else if latest != nil && latest.status() != rcommon.StatusDeployed {
		if err := op.recoverFrom(latest, change); err != nil {
			return err
		}
	}
	return op.applyCRDs(change)
}

// recoverFrom marks an interrupted operation as failed, which is the only state that Helm goes on from.
// Nothing else can be running it: there is one operation per release at a time.
func (op *operation) recoverFrom(latest *record, change backend.Change) error {
	if status := latest.status(); status != rcommon.StatusFailed && latest != op.history.running {
		latest.release.SetStatus(rcommon.StatusFailed, fmt.Sprintf("Interrupted while %s", status))
		if err := op.history.save(op.ctx, latest); err != nil {
			return err
		}
	}
	stored, err := revisionOf(latest.release)
	if err != nil {
		return err
	}
	return op.clearStuckHooks(latest.release, stored != change.Revision)
}

// applyCRDs applies crds/, which Helm itself does only on an install.
func (op *operation) applyCRDs(change backend.Change) error {
	if op.release.App.Spec.Install.SkipCRDs {
		return nil
	}
	chart := change.Chart.Helm()
	if len(chart.CRDObjects()) == 0 {
		return nil
	}
	// This drops the subcharts that the values disable.
	if err := chartutil.ProcessDependencies(chart, change.Values); err != nil {
		return fmt.Errorf("processing the chart's dependencies: %w", err)
	}
	config, err := op.configuration()
	if err != nil {
		return err
	}
	var crds kube.ResourceList
	for _, file := range chart.CRDObjects() {
		resources, err := config.KubeClient.Build(bytes.NewReader(file.File.Data), true)
		if err != nil {
			return fmt.Errorf("reading %s: %w", file.Filename, err)
		}
		crds = append(crds, resources...)
	}
	if len(crds) == 0 {
		return nil
	}
	if _, err := config.KubeClient.Create(crds, kube.ClientCreateOptionServerSideApply(true, true)); err != nil {
		return fmt.Errorf("applying the chart's CRDs: %w", err)
	}
	return op.wait(func(ctx context.Context) error {
		return health.WaitHooks(ctx, op.release.Target, objectsOf(crds), op.release.Waiting)
	})
}

// install also retries a release that never succeeded, so that its install hooks run and nothing is uninstalled.
func (op *operation) install(change backend.Change) error {
	config, err := op.configuration()
	if err != nil {
		return err
	}
	install := action.NewInstall(config)
	install.ReleaseName, install.Namespace = op.release.Key.Name, op.release.Key.Namespace
	install.Labels = markOf(op.release).labels()
	install.Replace = true
	install.SkipCRDs = true
	install.ForceConflicts = true
	op.serverSide, op.awaited = true, awaitedBy(change)
	if change.Chart.TwoStep {
		install.Description, op.awaited = firstStepDone, awaitCRDs
	}
	_, err = install.Run(change.Chart.Helm(), change.Values)
	return cmp.Or(err, op.saveErr)
}

func (op *operation) upgrade(change backend.Change, secondStep bool) error {
	config, err := op.configuration()
	if err != nil {
		return err
	}
	// A release keeps its way of applying. Server-side apply cannot remove the fields that another tool,
	// under another manager's name, set with client-side apply.
	op.serverSide = op.history.latest().release.ApplyMethod == string(releasev1.ApplyMethodServerSideApply)
	op.awaited = awaitedBy(change)

	upgrade := action.NewUpgrade(config)
	upgrade.Namespace = op.release.Key.Namespace
	upgrade.Labels = markOf(op.release).labels()
	upgrade.ResetValues = true // Otherwise emptied values keep the old ones.
	upgrade.ForceConflicts = op.serverSide
	upgrade.DisableHooks = secondStep
	_, err = upgrade.Run(op.release.Key.Name, change.Chart.Helm(), change.Values)
	return cmp.Or(err, op.saveErr)
}

func awaitedBy(change backend.Change) awaited {
	if change.Wait {
		return awaitAll
	}
	return awaitNothing
}

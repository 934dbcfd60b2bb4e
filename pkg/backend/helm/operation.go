package helm

import (
	"context"
	"io"
	"log/slog"
	"time"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/kube"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"

	"strata.dev/strata/pkg/backend"
)

// operation is one attempt to deploy or uninstall a release.
//
// Helm's actions run without a context, because a cancelled action returns while its goroutine goes on applying.
// The operation's context ends the waits instead, and stops the action between its steps.
type operation struct {
	ctx     context.Context // Helm's interfaces pass none.
	release backend.Release
	history *history
	began   time.Time
	// timeout bounds each wait.
	timeout time.Duration
	// awaited says which of the release's objects must be ready.
	awaited awaited

	// previous is the running revision, if any, and unfinished those after it, as they were before the action.
	previous   *releasev1.Release
	unfinished []*releasev1.Release
	serverSide bool

	// abortErr is the first failure of a wait or a deletion. Helm would go on to the next hook after some of them.
	abortErr error
	// saveErr is the error of the last write of the latest record.
	saveErr error
}

type awaited int

const (
	awaitNothing awaited = iota
	awaitCRDs
	awaitAll
)

func newOperation(ctx context.Context, release backend.Release, h *history) *operation {
	return &operation{ctx: ctx, release: release, history: h, began: time.Now()}
}

// loadEarlier reads the earlier revisions whose objects may still be on the cluster.
func (op *operation) loadEarlier() (err error) {
	op.previous = nil
	if op.history.running != nil {
		op.previous = op.history.running.release
	}
	op.unfinished, err = op.history.unfinished(op.ctx)
	return err
}

// earlier returns the running revision and the unfinished ones.
func (op *operation) earlier() []*releasev1.Release {
	if op.previous == nil {
		return op.unfinished
	}
	return append([]*releasev1.Release{op.previous}, op.unfinished...)
}

// stopped returns why the action must not write any further objects.
func (op *operation) stopped() error {
	if op.abortErr != nil {
		return op.abortErr
	}
	return op.ctx.Err()
}

func (op *operation) abort(err error) error {
	if op.abortErr == nil {
		op.abortErr = err
	}
	return err
}

// configuration returns what an action needs, with the capabilities that the cluster has now.
func (op *operation) configuration() (*action.Configuration, error) {
	apis, err := op.release.Target.APIs(op.ctx)
	if err != nil {
		return nil, err
	}
	version, err := op.release.Target.Version(op.ctx)
	if err != nil {
		return nil, err
	}
	// Helm's log repeats its errors, and those can quote values before anyone has redacted them.
	config := action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))
	clients := &factory{ctx: context.WithoutCancel(op.ctx), client: op.release.Target, mapper: apis.Mapper}
	client := &kube.Client{Factory: clients, Namespace: op.release.Key.Namespace}
	client.SetLogger(slog.DiscardHandler)

	config.RESTClientGetter = clients
	config.KubeClient = &kubeClient{Client: client, op: op}
	config.Releases = storage.Init(storageDriver{op: op})
	config.Releases.SetLogger(slog.DiscardHandler)
	config.HookOutputFunc = func(_, _, _ string) io.Writer { return io.Discard }
	config.Capabilities = &common.Capabilities{
		APIVersions: apis.Versions,
		KubeVersion: common.KubeVersion{Version: version.GitVersion, Major: version.Major, Minor: version.Minor},
		HelmVersion: common.DefaultCapabilities.HelmVersion,
	}
	return config, nil
}

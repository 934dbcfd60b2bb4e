package controllers

import (
	"context"
	"os"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"strata.dev/strata/internal/fence"
)

// election holds the leases of a process. The manager's own is not used because it has one lease per process, and
// the components are elected apart so that an install can be split without a gap.
type election struct {
	options Options
	// config is not behind the fence, since a lease is released after that has closed.
	config *rest.Config
	fence  *fence.Fence

	// ctx outlasts the components, whose leases are renewed until they have stopped writing.
	ctx      context.Context
	stop     context.CancelFunc
	electors sync.WaitGroup
	locks    []resourcelock.Interface
}

func newElection(ctx context.Context, config *rest.Config, options Options) *election {
	e := &election{options: options, config: config, fence: fence.New()}
	e.ctx, e.stop = context.WithCancel(context.WithoutCancel(ctx))
	return e
}

// elected returns a runnable that starts the component once the process holds its lease.
func (e *election) elected(component Component, runnable manager.Runnable) (manager.Runnable, error) {
	// A Lease counts in whole seconds. The leader writes for two thirds of them, and the rest is for what is then on
	// its way. That is a second at least, which a standby may count too early: it compares renewals by the second.
	duration := e.options.LeaseDuration.Truncate(time.Second)
	term := duration * 2 / 3
	name := e.options.leaseName(component)
	// One request that hangs must leave time for another.
	lock, err := e.newLock(name, term/2)
	if err != nil {
		return nil, err
	}
	e.locks = append(e.locks, lock)
	leading := make(chan struct{})
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Name:          name,
		Lock:          &fencedLock{Interface: lock, fence: e.fence, term: term},
		LeaseDuration: duration,
		RenewDeadline: term,
		RetryPeriod:   duration * 2 / 15,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { close(leading) },
			// The fence has closed by then. The elector counts from its next try, and so overlooks a freeze.
			OnStoppedLeading: func() {},
		},
	})
	return manager.RunnableFunc(func(ctx context.Context) error {
		e.electors.Go(func() { elector.Run(e.ctx) })
		select {
		case <-ctx.Done():
			return nil
		case <-leading:
			return runnable.Start(ctx)
		}
	}), err
}

func (e *election) newLock(name string, timeout time.Duration) (resourcelock.Interface, error) {
	config := rest.CopyConfig(e.config)
	config.Timeout = timeout
	client, err := coordinationv1.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	host, err := os.Hostname()
	return &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: e.options.Namespace, Name: name},
		Client:     client,
		LockConfig: resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())},
	}, err
}

// end cuts the process off, and leaves its leases to run out.
func (e *election) end() {
	e.fence.Close()
	e.stop()
}

// resign is end for a process that has stopped writing, and lets a standby take over at once. The elector's
// ReleaseOnCancel is not used: it also releases a lease that could not be renewed.
func (e *election) resign(ctx context.Context) {
	e.end()
	e.electors.Wait()
	for _, lock := range e.locks {
		if record, _, err := lock.Get(ctx); err == nil && record.HolderIdentity == lock.Identity() {
			record.HolderIdentity, record.LeaseDurationSeconds = "", 1
			// If this fails, the lease runs out by itself.
			_ = lock.Update(ctx, *record)
		}
	}
}

// fencedLock tells the fence what the elector learns of a lease.
type fencedLock struct {
	resourcelock.Interface
	fence *fence.Fence
	term  time.Duration
}

func (l *fencedLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err == nil && record.HolderIdentity != l.Identity() {
		l.fence.Lose(l.Describe())
	}
	return record, raw, err
}

func (l *fencedLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.fence.Renew(l.Describe(), l.term, func() error { return l.Interface.Create(ctx, record) })
}

func (l *fencedLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.fence.Renew(l.Describe(), l.term, func() error { return l.Interface.Update(ctx, record) })
}

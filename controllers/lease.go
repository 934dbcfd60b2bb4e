package controllers

import (
	"context"
	"fmt"
	"os"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// leased runs a component only while it holds a lease. The manager's own election is not used because it has
// one lease per process, and the components are elected apart so that an install can be split without a gap.
type leased struct {
	config    leaderelection.LeaderElectionConfig
	component manager.Runnable
	lost      chan<- error
}

func (p *process) withLease(component Component, runnable manager.Runnable, lost chan<- error) (manager.Runnable, error) {
	duration := p.options.LeaseDuration
	renewDeadline := duration * 2 / 3
	restConfig := rest.CopyConfig(p.manager.GetConfig())
	// One request that hangs must leave time for another.
	restConfig.Timeout = renewDeadline / 2
	client, err := coordinationv1.NewForConfig(restConfig)
	if err != nil {
		return nil, err
	}
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	name := p.options.leaseName(component)
	return &leased{component: runnable, lost: lost, config: leaderelection.LeaderElectionConfig{
		Name: name,
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: p.options.Namespace, Name: name},
			Client:     client,
			LockConfig: resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())},
		},
		LeaseDuration: duration,
		RenewDeadline: renewDeadline,
		RetryPeriod:   duration * 2 / 15,
	}}, nil
}

// Start implements manager.Runnable.
func (l *leased) Start(ctx context.Context) error {
	leading := make(chan context.Context, 1)
	l.config.Callbacks = leaderelection.LeaderCallbacks{
		OnStartedLeading: func(term context.Context) { leading <- term },
		OnStoppedLeading: func() {},
	}
	elector, err := leaderelection.NewLeaderElector(l.config)
	if err != nil {
		return err
	}
	// The lease is renewed until the component has stopped writing, which is later than ctx ends.
	electing, resign := context.WithCancel(context.WithoutCancel(ctx))
	resigned := make(chan struct{})
	go func() {
		defer close(resigned)
		elector.Run(electing)
	}()

	select {
	case <-ctx.Done():
	case term := <-leading:
		err = l.lead(ctx, term)
	}
	resign()
	<-resigned
	l.release(context.WithoutCancel(ctx))
	return err
}

func (l *leased) lead(ctx, term context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stop := context.AfterFunc(term, func() {
		cancel()
		l.lost <- fmt.Errorf("lost the lease %s", l.config.Lock.Describe())
	})
	defer stop()
	return l.component.Start(ctx)
}

// release lets a standby take over at once. The elector's ReleaseOnCancel is not used: it also releases a lease
// that could not be renewed, and does so before it tells the component to stop.
func (l *leased) release(ctx context.Context) {
	record, _, err := l.config.Lock.Get(ctx)
	if err != nil || record.HolderIdentity != l.config.Lock.Identity() {
		return
	}
	record.HolderIdentity, record.LeaseDurationSeconds = "", 1
	// If this fails, the lease runs out by itself.
	_ = l.config.Lock.Update(ctx, *record)
}

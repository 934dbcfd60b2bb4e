package controllers

import (
	"context"
	"fmt"
	"hash/crc32"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/ordered"
)

// broadcasters write events. One alone writes one at a time and drops what overflows its queue, which in the
// benchmark of 1,020 Apps is a tenth of them.
type broadcasters [8]record.EventBroadcaster

func startEvents(ctx context.Context, mgr manager.Manager) (all broadcasters, err error) {
	config := rest.CopyConfig(mgr.GetConfig())
	config.ContentType = runtime.ContentTypeProtobuf
	core, err := corev1client.NewForConfigAndClient(config, mgr.GetHTTPClient())
	if err != nil {
		return all, fmt.Errorf("setting up events: %w", err)
	}
	// An App has several events per change. The default allowance of 25, then one in five minutes, would
	// silence it after a handful of upgrades. The broadcasters share what would be the memory of one.
	options := record.CorrelatorOptions{BurstSize: 100, QPS: 0.1, LRUCacheSize: 4096 / len(all)}
	for i := range all {
		all[i] = record.NewBroadcaster(record.WithContext(context.WithoutCancel(ctx)), record.WithCorrelatorOptions(options))
		all[i].StartRecordingToSink(&delayingSink{EventSink: &corev1client.EventSinkImpl{Interface: core.Events("")}})
	}
	return all, nil
}

// delayingSink lets other requests go before the first event of a burst. A layer's Apps each have an event just as
// they start, and without the delay the benchmark's hand-offs take a tenth longer. It serves one goroutine.
type delayingSink struct {
	record.EventSink
	written time.Time
}

func (s *delayingSink) Create(event *corev1.Event) (*corev1.Event, error) {
	// One that follows another at once has been queueing, and a further delay would make the queue overflow.
	const delay = 300 * time.Millisecond
	if time.Since(s.written) > delay/10 {
		time.Sleep(delay)
	}
	defer func() { s.written = time.Now() }()
	return s.EventSink.Create(event)
}

func (b *broadcasters) shutdown() {
	for _, one := range b {
		one.Shutdown()
	}
}

// recorder sends all events of one object through the same broadcaster, so that they keep their order.
func (p *process) recorder(component Component) func(object client.Object, kind, reason, message string) {
	source := corev1.EventSource{Component: "strata-" + string(component)}
	return func(object client.Object, kind, reason, message string) {
		if app, ok := object.(*appv1.App); ok {
			object = ordered.Object(app)
		}
		through := p.events[crc32.ChecksumIEEE([]byte(object.GetUID()))%uint32(len(p.events))]
		through.NewRecorder(p.manager.GetScheme(), source).Event(object, kind, reason, message)
	}
}

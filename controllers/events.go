package controllers

import (
	"context"
	"fmt"
	"hash/crc32"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// eventLanes is how many events are written at once. A broadcaster writes one at a time and drops what overflows
// its queue, so a single one falls minutes behind a rollout whose other writes run in parallel.
const eventLanes = 8

// broadcasters write events. All those of one object take the same lane, and so keep their order.
type broadcasters [eventLanes]record.EventBroadcaster

func startEvents(ctx context.Context, mgr manager.Manager) (lanes broadcasters, err error) {
	config := rest.CopyConfig(mgr.GetConfig())
	config.ContentType = runtime.ContentTypeProtobuf
	core, err := corev1client.NewForConfigAndClient(config, mgr.GetHTTPClient())
	if err != nil {
		return lanes, fmt.Errorf("setting up events: %w", err)
	}
	// An App has several events per change. The default allowance of 25, then one in five minutes, would
	// silence it after a handful of upgrades. The lanes share what would be one broadcaster's memory.
	options := record.CorrelatorOptions{BurstSize: 100, QPS: 0.1, LRUCacheSize: 4096 / eventLanes}
	for i := range lanes {
		lanes[i] = record.NewBroadcaster(record.WithContext(context.WithoutCancel(ctx)), record.WithCorrelatorOptions(options))
		lanes[i].StartRecordingToSink(&yieldingSink{EventSink: &corev1client.EventSinkImpl{Interface: core.Events("")}})
	}
	return lanes, nil
}

// eventDelay is how long the first event of a burst lets other requests go first.
const eventDelay = 300 * time.Millisecond

// yieldingSink keeps events out of the way of what they tell of: a layer's Apps each have one just as they race to
// start. It serves one lane, and so one goroutine. An event's time is that of its recording.
type yieldingSink struct {
	record.EventSink
	written time.Time
}

func (s *yieldingSink) Create(event *corev1.Event) (*corev1.Event, error) {
	// One that follows another at once has been queueing, and a further delay would make the lane fall behind.
	if time.Since(s.written) > eventDelay/10 {
		time.Sleep(eventDelay)
	}
	defer func() { s.written = time.Now() }()
	return s.EventSink.Create(event)
}

func (b *broadcasters) shutdown() {
	for _, lane := range b {
		lane.Shutdown()
	}
}

func (b *broadcasters) recorder(scheme *runtime.Scheme, source corev1.EventSource) record.EventRecorder {
	var r recorders
	for i, lane := range b {
		r[i] = lane.NewRecorder(scheme, source)
	}
	return &r
}

type recorders [eventLanes]record.EventRecorder

func (r *recorders) of(object runtime.Object) record.EventRecorder {
	if meta, ok := object.(metav1.Object); ok {
		return r[crc32.ChecksumIEEE([]byte(meta.GetUID()))%eventLanes]
	}
	return r[0]
}

func (r *recorders) Event(object runtime.Object, kind, reason, message string) {
	r.of(object).Event(object, kind, reason, message)
}

func (r *recorders) Eventf(object runtime.Object, kind, reason, format string, args ...any) {
	r.of(object).Eventf(object, kind, reason, format, args...)
}

func (r *recorders) AnnotatedEventf(object runtime.Object, annotations map[string]string, kind, reason, format string, args ...any) {
	r.of(object).AnnotatedEventf(object, annotations, kind, reason, format, args...)
}

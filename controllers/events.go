package controllers

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

func startEvents(ctx context.Context, mgr manager.Manager) (record.EventBroadcaster, error) {
	config := rest.CopyConfig(mgr.GetConfig())
	config.ContentType = runtime.ContentTypeProtobuf
	core, err := corev1client.NewForConfigAndClient(config, mgr.GetHTTPClient())
	if err != nil {
		return nil, fmt.Errorf("setting up events: %w", err)
	}
	// An App has several events per change. The default allowance of 25, then one in five minutes, would
	// silence it after a handful of upgrades.
	options := record.CorrelatorOptions{BurstSize: 100, QPS: 0.1}
	events := record.NewBroadcaster(record.WithContext(context.WithoutCancel(ctx)), record.WithCorrelatorOptions(options))
	events.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: core.Events("")})
	return events, nil
}

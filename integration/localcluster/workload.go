package localcluster

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
)

// Kind is a kind of object that the recorder follows.
type Kind string

// The kinds. All but ReleaseRecord are workloads, which the simulator runs.
const (
	Deployment  Kind = "Deployment"
	DaemonSet   Kind = "DaemonSet"
	StatefulSet Kind = "StatefulSet"
	Job         Kind = "Job"
	// ReleaseRecord is the Secret in which Helm stores one revision of a release.
	ReleaseRecord Kind = "ReleaseRecord"
)

const releaseRecordSelector = "owner=helm"

var resources = map[Kind]schema.GroupVersionResource{
	Deployment:    appsv1.SchemeGroupVersion.WithResource("deployments"),
	DaemonSet:     appsv1.SchemeGroupVersion.WithResource("daemonsets"),
	StatefulSet:   appsv1.SchemeGroupVersion.WithResource("statefulsets"),
	Job:           batchv1.SchemeGroupVersion.WithResource("jobs"),
	ReleaseRecord: corev1.SchemeGroupVersion.WithResource("secrets"),
}

// object is what the simulator and the recorder keep of a workload or a release record: a few hundred bytes.
type object struct {
	metav1.PartialObjectMetadata
	kind     Kind
	release  string
	template metav1.ObjectMeta
	// templateHash changes when a real controller would replace the pods.
	templateHash       uint64
	replicas           int32
	readyReplicas      int32
	observedGeneration int64
	ready              bool
	// failed and ttl are for Jobs.
	failed bool
	ttl    *int32
}

// summarise is the informers' transform. They may call it again on its own result.
func summarise(in any) (any, error) {
	switch w := in.(type) {
	case *appsv1.Deployment:
		o := newWorkload(Deployment, &w.ObjectMeta, &w.Spec.Template)
		return o.withReplicas(ptr.Deref(w.Spec.Replicas, 1), w.Status.ReadyReplicas, w.Status.ObservedGeneration), nil
	case *appsv1.StatefulSet:
		o := newWorkload(StatefulSet, &w.ObjectMeta, &w.Spec.Template)
		return o.withReplicas(ptr.Deref(w.Spec.Replicas, 1), w.Status.ReadyReplicas, w.Status.ObservedGeneration), nil
	case *appsv1.DaemonSet:
		o := newWorkload(DaemonSet, &w.ObjectMeta, &w.Spec.Template)
		wanted := w.Status.DesiredNumberScheduled
		if w.Status.ObservedGeneration == 0 {
			wanted = 1
		}
		return o.withReplicas(wanted, w.Status.NumberReady, w.Status.ObservedGeneration), nil
	case *batchv1.Job:
		o := newWorkload(Job, &w.ObjectMeta, &w.Spec.Template)
		o.replicas, o.ttl = ptr.Deref(w.Spec.Completions, 1), w.Spec.TTLSecondsAfterFinished
		o.ready, o.failed = w.Status.CompletionTime != nil, w.Status.Failed > 0
		return o, nil
	case *metav1.PartialObjectMetadata:
		o := newObject(ReleaseRecord, &w.ObjectMeta)
		o.release = w.Labels["name"]
		o.Labels = map[string]string{"status": w.Labels["status"], "version": w.Labels["version"]}
		return o, nil
	}
	return in, nil
}

func newObject(kind Kind, meta *metav1.ObjectMeta) *object {
	o := &object{kind: kind}
	o.Namespace, o.Name, o.UID = meta.Namespace, meta.Name, meta.UID
	o.ResourceVersion, o.Generation = meta.ResourceVersion, meta.Generation
	return o
}

func newWorkload(kind Kind, meta *metav1.ObjectMeta, template *corev1.PodTemplateSpec) *object {
	o := newObject(kind, meta)
	if o.release = meta.Annotations["meta.helm.sh/release-name"]; o.release == "" {
		// Helm does not annotate hooks.
		o.release = template.Labels["app.kubernetes.io/instance"]
	}
	o.template = metav1.ObjectMeta{Labels: template.Labels, Annotations: template.Annotations}
	hash := fnv.New64a()
	encoded, _ := template.Marshal() // Generated code that cannot fail.
	_, _ = hash.Write(encoded)
	o.templateHash = hash.Sum64()
	return o
}

func (o *object) withReplicas(wanted, ready int32, observedGeneration int64) *object {
	o.replicas, o.readyReplicas, o.observedGeneration = wanted, ready, observedGeneration
	o.ready = observedGeneration == o.Generation && ready == wanted
	return o
}

// watch starts the simulator and the recorder on one set of informers. After a restart of the API server it
// is called again, because informers left to themselves would back off for up to half a minute.
func (c *Cluster) watch(startCtx context.Context) error {
	config := rest.CopyConfig(c.Config)
	config.UserAgent, config.ContentType = SimulatorUserAgent, runtime.ContentTypeProtobuf
	clientset, err := kubernetes.NewForConfig(config)
	if err != nil {
		return fmt.Errorf("making the simulator's client: %w", err)
	}
	metadataClient, err := metadata.NewForConfig(config)
	if err != nil {
		return fmt.Errorf("making the recorder's client: %w", err)
	}

	informer := func(client rest.Interface, kind Kind, example runtime.Object) cache.SharedIndexInformer {
		source := cache.NewFilteredListWatchFromClient(client, resources[kind].Resource, "", func(*metav1.ListOptions) {})
		return cache.NewSharedIndexInformer(source, example, 0, nil)
	}
	informers := map[Kind]cache.SharedIndexInformer{
		Deployment:  informer(clientset.AppsV1().RESTClient(), Deployment, &appsv1.Deployment{}),
		DaemonSet:   informer(clientset.AppsV1().RESTClient(), DaemonSet, &appsv1.DaemonSet{}),
		StatefulSet: informer(clientset.AppsV1().RESTClient(), StatefulSet, &appsv1.StatefulSet{}),
		Job:         informer(clientset.BatchV1().RESTClient(), Job, &batchv1.Job{}),
		ReleaseRecord: metadatainformer.NewFilteredMetadataInformer(metadataClient, resources[ReleaseRecord], "", 0, nil,
			func(o *metav1.ListOptions) { o.LabelSelector = releaseRecordSelector }).Informer(),
	}

	if c.Simulator == nil {
		c.Simulator, c.Recorder = newSimulator(metadataClient), newRecorder(metadataClient)
	}
	before := c.Recorder.present()
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	c.stopWatching = func() {
		cancel()
		running.Wait()
	}
	c.Simulator.start(ctx, &running)

	var synced []cache.InformerSynced
	for _, informer := range informers {
		handler, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc:    func(o any) { c.observe(o, false) },
			UpdateFunc: func(_, o any) { c.observe(o, false) },
			DeleteFunc: func(o any) { c.observe(o, true) },
		})
		// A stopped API server is a fault that tests cause on purpose, so it is not worth a log line.
		quiet := func(*cache.Reflector, error) {}
		if err := errors.Join(err, informer.SetTransform(summarise), informer.SetWatchErrorHandler(quiet)); err != nil {
			return fmt.Errorf("setting up an informer: %w", err)
		}
		running.Go(func() { informer.RunWithContext(ctx) })
		synced = append(synced, handler.HasSynced)
	}
	if !cache.WaitForCacheSync(startCtx.Done(), synced...) {
		return fmt.Errorf("listing workloads: %w", startCtx.Err())
	}
	for _, o := range before {
		if _, exists, _ := informers[o.kind].GetStore().Get(o); !exists {
			c.observe(o, true)
		}
	}
	return nil
}

func (c *Cluster) observe(in any, deleted bool) {
	if tombstone, ok := in.(cache.DeletedFinalStateUnknown); ok {
		in = tombstone.Obj
	}
	o, ok := in.(*object)
	if !ok {
		return
	}
	// The recorder goes first, so that it has a spec before the simulator can answer it.
	c.Recorder.observe(o, deleted)
	if o.kind != ReleaseRecord {
		c.Simulator.observe(o, deleted)
	}
}

type objectKey struct {
	kind            Kind
	namespace, name string
}

func (o *object) key() objectKey { return objectKey{o.kind, o.Namespace, o.Name} }

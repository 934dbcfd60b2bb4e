// Package kube connects the controller and the command line to the cluster that holds the Apps.
package kube

import (
	"errors"
	"fmt"
	"net/http"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
)

// Scheme returns a scheme with Kubernetes' core kinds, Strata's and Flux's.
func Scheme() *runtime.Scheme {
	s := runtime.NewScheme()
	utilruntime.Must(errors.Join(corev1.AddToScheme(s), coordinationv1.AddToScheme(s),
		appv1.AddToScheme(s), priorityv1.AddToScheme(s), helmv2.AddToScheme(s), sourcev1.AddToScheme(s)))
	return s
}

// NewClient returns a client without a cache. It knows the paths of the Scheme's kinds by their names, because
// discovery costs every command a round of requests, and may not list Flux's kinds yet.
func NewClient(config *rest.Config, options client.Options) (client.Client, error) {
	mapper := meta.NewDefaultRESTMapper(nil)
	options.Scheme, options.Mapper = Scheme(), mapper
	for kind := range options.Scheme.AllKnownTypes() {
		mapper.Add(kind, meta.RESTScopeNamespace)
	}
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Namespace"), meta.RESTScopeRoot)
	for _, kind := range []string{"AppPriority", "AppSet", "ChangeWindow"} {
		mapper.Add(priorityv1.GroupVersion.WithKind(kind), meta.RESTScopeRoot)
	}
	layers := priorityv1.GroupVersion.WithResource("clusterlayers")
	mapper.AddSpecific(priorityv1.GroupVersion.WithKind("ClusterLayers"), layers, layers, meta.RESTScopeNamespace)
	return client.New(config, options)
}

// RESTClient returns a client for one group of custom resources.
func RESTClient(config *rest.Config, through *http.Client, version schema.GroupVersion) (rest.Interface, error) {
	config = rest.CopyConfig(config)
	config.APIPath, config.GroupVersion = "/apis", &version
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	config.NegotiatedSerializer = serializer.NewCodecFactory(Scheme()).WithoutConversion()
	return rest.RESTClientForConfigAndClient(config, through)
}

// Kubeconfig follows the flags --kubeconfig and --context, and falls back on a Pod's service account.
func Kubeconfig(path, context string) clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	// Reading a kubeconfig should never move one.
	rules.ExplicitPath, rules.MigrationRules = path, nil
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: context})
}

// Config returns the Kubeconfig's way to its cluster.
func Config(path, context string) (*rest.Config, error) {
	config, err := Kubeconfig(path, context).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: pass --kubeconfig or set KUBECONFIG")
	} else if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	return config, nil
}

// Strip drops what is often most of an object, so that copies from a cache and from the API server compare equal.
// An update of the main resource with it then removes kubectl's last-applied annotation; a status update or a patch does not.
func Strip(object metav1.Object) {
	// An informer may pass an object again once others are reading it, so this writes only if it must.
	if object.GetManagedFields() != nil {
		object.SetManagedFields(nil)
	}
	if annotations := object.GetAnnotations(); annotations[corev1.LastAppliedConfigAnnotation] != "" {
		delete(annotations, corev1.LastAppliedConfigAnnotation)
		object.SetAnnotations(annotations)
	}
}

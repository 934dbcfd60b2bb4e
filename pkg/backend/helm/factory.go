package helm

import (
	"context"
	"errors"

	"helm.sh/helm/v4/pkg/kube"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/kubectl/pkg/validation"

	"strata.dev/strata/pkg/target"
)

// factory gives Helm clients that share the target's connection, discovery and identity. Template lookups use it too.
type factory struct {
	ctx    context.Context // Helm's interfaces pass none.
	client *target.Client
	mapper meta.RESTMapper
}

var _ kube.Factory = (*factory)(nil)

func (f *factory) ToRESTConfig() (*rest.Config, error) { return f.client.Config(), nil }

func (f *factory) ToRESTMapper() (meta.RESTMapper, error) {
	return currentMapper{RESTMapper: f.mapper, factory: f}, nil
}

// ToDiscoveryClient refuses, so that no path through Helm can quietly rediscover the cluster for each release.
func (*factory) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return nil, errors.ErrUnsupported
}

func (*factory) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return clientcmd.NewDefaultClientConfig(*clientcmdapi.NewConfig(), nil)
}

func (f *factory) DynamicClient() (dynamic.Interface, error) { return f.client.Dynamic(), nil }

func (f *factory) KubernetesClientSet() (*kubernetes.Clientset, error) {
	return kubernetes.NewForConfig(f.client.Config())
}

func (f *factory) NewBuilder() *resource.Builder { return resource.NewBuilder(f) }

// Validator leaves validation to the server, which spares downloading its OpenAPI schema.
func (*factory) Validator(string) (validation.Schema, error) { return validation.NullSchema{}, nil }

// currentMapper also knows the kinds that have appeared during the operation, such as those of a hook's CRDs.
type currentMapper struct {
	meta.RESTMapper
	factory *factory
}

func (m currentMapper) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	if len(versions) != 1 {
		return m.RESTMapper.RESTMapping(kind, versions...)
	}
	return m.factory.client.Mapping(m.factory.ctx, kind.WithVersion(versions[0]))
}

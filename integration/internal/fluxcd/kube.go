package fluxcd

import (
	"context"
	"io"

	"helm.sh/helm/v4/pkg/kube"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"strata.dev/strata/pkg/target"
)

// getter leads Helm to a cluster. Its kinds come from the target's shared discovery, to spare the tests' CPU.
type getter struct {
	meta.RESTMapper
	cluster   *target.Client
	discovery discovery.CachedDiscoveryInterface
	namespace string
}

func newGetter(cluster *target.Client, namespace string) (*getter, error) {
	direct, err := discovery.NewDiscoveryClientForConfig(cluster.Config())
	if err != nil {
		return nil, err
	}
	cached := memory.NewMemCacheClient(direct)
	return &getter{RESTMapper: restmapper.NewDeferredDiscoveryRESTMapper(cached), cluster: cluster, discovery: cached, namespace: namespace}, nil
}

func (g *getter) ToRESTConfig() (*rest.Config, error)    { return g.cluster.Config(), nil }
func (g *getter) ToRESTMapper() (meta.RESTMapper, error) { return g, nil }

func (g *getter) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return g.discovery, nil
}

func (g *getter) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return clientcmd.NewDefaultClientConfig(*clientcmdapi.NewConfig(), &clientcmd.ConfigOverrides{Context: clientcmdapi.Context{Namespace: g.namespace}})
}

func (g *getter) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	if len(versions) != 1 {
		return g.RESTMapper.RESTMapping(kind, versions...)
	}
	return g.cluster.Mapping(context.Background(), kind.WithVersion(versions[0]))
}

// kubeClient is Helm's, with waits that can be interrupted and without client-side validation.
type kubeClient struct {
	*kube.Client
	waiter waiter
}

func (c *kubeClient) Build(manifest io.Reader, _ bool) (kube.ResourceList, error) {
	return c.Client.Build(manifest, false)
}

func (c *kubeClient) GetWaiter(strategy kube.WaitStrategy) (kube.Waiter, error) {
	return c.GetWaiterWithOptions(strategy)
}

func (c *kubeClient) GetWaiterWithOptions(strategy kube.WaitStrategy, _ ...kube.WaitOption) (kube.Waiter, error) {
	w := c.waiter
	w.hooksOnly = strategy == kube.HookOnlyStrategy
	return w, nil
}

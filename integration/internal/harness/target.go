package harness

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/integration/localcluster"
)

// Target is a target cluster as Strata sees it: a name and a kubeconfig Secret. Many share one API server.
//
// Its methods take an App's short name, such as "dns". The App is then named <cluster>-dns, and its release
// and workload dns.
type Target struct {
	// ClusterName is the Apps' cluster label, and the name of the ClusterLayers.
	ClusterName string
	// Cluster is where the releases go, all into ReleaseNamespace.
	Cluster          *localcluster.Cluster
	ReleaseNamespace string

	s *Scenario
}

// NewTarget adds the target cluster <ID>-<name> on an API server, and creates its kubeconfig Secret.
func (s *Scenario) NewTarget(name string, cluster *localcluster.Cluster) *Target {
	s.T.Helper()
	kubeconfig := cluster.Kubeconfig
	if s.own {
		config, err := cluster.AuditedConfig(s.ID)
		s.Must(err)
		kubeconfig, err = localcluster.Kubeconfig(config)
		s.Must(err)
	}
	target := s.NewTargetWithoutKubeconfig(name, cluster)
	s.Create(target.KubeconfigSecret(kubeconfig))
	return target
}

// NewTargetWithoutKubeconfig leaves it to the caller to create the target's KubeconfigSecret.
func (s *Scenario) NewTargetWithoutKubeconfig(name string, cluster *localcluster.Cluster) *Target {
	full := strings.TrimSuffix(s.ID+"-"+name, "-")
	target := &Target{ClusterName: full, Cluster: cluster, ReleaseNamespace: "on-" + full, s: s}
	s.targets = append(s.targets, target)
	return target
}

// NewProxiedTarget adds a target cluster on Management that is reached through a proxy, which can be cut.
func (s *Scenario) NewProxiedTarget(name string) (*Target, *localcluster.Proxy) {
	s.T.Helper()
	target, proxy := s.NewTargetWithoutKubeconfig(name, s.Management), s.NewProxy(s.Management)
	s.Create(target.KubeconfigSecret(proxy.Kubeconfig))
	return target, proxy
}

// NewProxy returns a proxy that leads to the cluster until the Suite ends.
func (s *Scenario) NewProxy(cluster *localcluster.Cluster) *localcluster.Proxy {
	s.T.Helper()
	proxy, err := cluster.NewProxy()
	s.Must(err)
	s.suite.atEnd(func() error { proxy.Close(); return nil })
	return proxy
}

// NewRelayedTarget adds a target cluster on Management that is reached through a relay.
func (s *Scenario) NewRelayedTarget(name string) (*Target, *localcluster.Relay) {
	s.T.Helper()
	relay, err := s.Management.NewRelay()
	s.Must(err)
	s.suite.atEnd(func() error { relay.Close(); return nil })
	target := s.NewTargetWithoutKubeconfig(name, s.Management)
	s.Create(target.KubeconfigSecret(relay.Kubeconfig))
	return target, relay
}

// KubeconfigSecret builds the Secret <cluster>-kubeconfig.
func (t *Target) KubeconfigSecret(kubeconfig []byte) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: t.s.meta(t.ClusterName + "-kubeconfig"), Data: map[string][]byte{"value": kubeconfig}}
}

// AppName returns the metadata.name of the App with this short name.
func (t *Target) AppName(name string) string { return t.ClusterName + "-" + name }

// App builds an App of the chart ChartName 1.0.0, labelled for a layer's Policy.
func (t *Target) App(name, layer string, options ...AppOption) *appv1.App {
	app := &appv1.App{
		ObjectMeta: t.s.meta(t.AppName(name)),
		Spec:       appv1.AppSpec{Catalog: CatalogName, Name: ChartName, Version: "1.0.0", Namespace: t.ReleaseNamespace},
	}
	app.Labels = map[string]string{appv1.ClusterLabel: t.ClusterName, LayerLabel: layer}
	// A scenario's own controller has the backend as its default.
	if !t.s.own {
		app.Spec.Backend = t.s.Backend
	}
	for _, option := range options {
		option(app)
	}
	return app
}

// Get reads an App.
func (t *Target) Get(name string) *appv1.App {
	t.s.T.Helper()
	app := &appv1.App{}
	t.s.Must(t.s.Client.Get(t.s.Context(), client.ObjectKey{Namespace: t.s.Namespace, Name: t.AppName(name)}, app))
	return app
}

// Edit changes an App.
func (t *Target) Edit(name string, options ...AppOption) {
	t.s.T.Helper()
	t.s.Must(t.TryEdit(name, options...))
}

// TryEdit is Edit for a change that the API server may refuse.
func (t *Target) TryEdit(name string, options ...AppOption) error {
	app := &appv1.App{ObjectMeta: t.s.meta(t.AppName(name))}
	return t.s.TryUpdate(app, func() {
		for _, option := range options {
			option(app)
		}
	})
}

// Delete deletes Apps, in order, and does not wait for them to go.
func (t *Target) Delete(names ...string) {
	t.s.T.Helper()
	for _, name := range names {
		t.s.Remove(&appv1.App{ObjectMeta: t.s.meta(t.AppName(name))})
	}
}

// Layers reads the cluster's ClusterLayers. It returns an empty one if there is none.
func (t *Target) Layers() *priorityv1.ClusterLayers {
	t.s.T.Helper()
	layers := &priorityv1.ClusterLayers{}
	key := client.ObjectKey{Namespace: t.s.Namespace, Name: t.ClusterName}
	t.s.Must(client.IgnoreNotFound(t.s.Client.Get(t.s.Context(), key, layers)))
	return layers
}

// Layer returns one layer's state, or the zero value if it is not listed.
func (t *Target) Layer(layer string) priorityv1.LayerStatus {
	t.s.T.Helper()
	return t.layerIn(t.Layers(), layer)
}

func (t *Target) layerIn(layers *priorityv1.ClusterLayers, layer string) priorityv1.LayerStatus {
	for _, status := range layers.Status.Layers {
		if status.Name == t.s.LayerName(layer) || status.Name == layer {
			return status
		}
	}
	return priorityv1.LayerStatus{}
}

// Hold keeps workloads from turning ready when they are next written.
func (t *Target) Hold(workloads ...string) { t.each(workloads, t.Cluster.Simulator.Hold) }

// Crash takes workloads down.
func (t *Target) Crash(workloads ...string) { t.each(workloads, t.Cluster.Simulator.Crash) }

// Lose takes that many of a workload's replicas down.
func (t *Target) Lose(workload string, replicas int32) {
	t.Cluster.Simulator.Lose(t.ReleaseNamespace, workload, replicas)
}

// SetNodes says how many Pods a DaemonSet wants.
func (t *Target) SetNodes(daemonSet string, nodes int32) {
	t.Cluster.Simulator.SetNodes(t.ReleaseNamespace, daemonSet, nodes)
}

// Recover undoes Hold, Crash and Lose.
func (t *Target) Recover(workloads ...string) { t.each(workloads, t.Cluster.Simulator.Recover) }

func (t *Target) each(workloads []string, do func(namespace, name string)) {
	for _, name := range workloads {
		do(t.ReleaseNamespace, name)
	}
}

// Helm runs the helm command on the target, with -n ReleaseNamespace.
func (t *Target) Helm(args ...string) Result {
	t.s.T.Helper()
	path, err := localcluster.Program("helm")
	t.s.Must(err)
	return t.s.run(path, t.Cluster, append([]string{"-n", t.ReleaseNamespace}, args...))
}

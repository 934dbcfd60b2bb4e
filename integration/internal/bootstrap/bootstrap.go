// Package bootstrap puts examples/bootstrap on a local cluster and judges the outcome, for the demo and for
// tests of each way of installing Strata.
package bootstrap

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

// Where the example's Apps are, and which cluster they bring up.
const (
	Namespace   = "org-acme"
	ClusterName = "demo"
)

// Options vary the example.
type Options struct {
	// WithoutPolicies leaves out the example's policies. The policies that Strata ships give the same layers.
	WithoutPolicies bool
	// Edit, if set, may change each App before it is created.
	Edit func(*appv1.App)
}

// Layer is a set of releases that should be deployed together.
type Layer struct {
	Name     string
	Releases []string
}

// Example is the example, applied. An API server can take only one.
type Example struct {
	// Layers are the layers that the example should form, earliest first. They come from the file that each App
	// is in, and owe nothing to the policies or to Strata.
	Layers []Layer

	// Repository serves the Charts.
	Repository *localcluster.Repository
	Charts     []localcluster.Chart

	cluster *localcluster.Cluster
	// namespaces are those of its releases.
	namespaces []string
}

var layerFiles = []struct{ layer, file string }{
	{"core", "5-core-apps.yaml"}, {"defaults", "4-default-apps.yaml"}, {"customer", "3-customer-apps.yaml"},
}

// Apply serves the example's charts until Close, and creates its objects in the order of its files.
func Apply(ctx context.Context, cluster *localcluster.Cluster, options Options) (*Example, error) {
	root, err := localcluster.RepositoryRoot()
	if err != nil {
		return nil, err
	}
	charts, err := loadCharts(filepath.Join(root, "examples", "charts"))
	if err != nil {
		return nil, err
	}
	e := &Example{cluster: cluster, Repository: localcluster.NewRepository(charts...), Charts: charts}
	if err := e.apply(ctx, filepath.Join(root, "examples", "bootstrap"), options); err != nil {
		e.Close()
		return nil, fmt.Errorf("applying examples/bootstrap: %w", err)
	}
	return e, nil
}

func (e *Example) apply(ctx context.Context, folder string, options Options) error {
	kubeconfig := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: ClusterName + "-kubeconfig"},
		Data:       map[string][]byte{"value": e.cluster.Kubeconfig},
	}
	if err := errors.Join(e.cluster.CreateNamespace(ctx, Namespace), e.cluster.Client.Create(ctx, kubeconfig)); err != nil {
		return err
	}
	files, err := filepath.Glob(filepath.Join(folder, "*.yaml"))
	if err != nil {
		return err
	}
	releases := map[string][]string{}
	for _, file := range files {
		objects, err := ReadObjects(file, e.cluster.Client.Scheme())
		if err != nil {
			return fmt.Errorf("reading %s: %w", file, err)
		}
		for _, object := range objects {
			if app, isApp := object.(*appv1.App); isApp {
				e.namespaces = append(e.namespaces, app.Spec.Namespace)
				name := filepath.Base(file)
				releases[name] = append(releases[name], strings.TrimPrefix(object.GetName(), ClusterName+"-"))
			}
			if err := e.create(ctx, object, options); err != nil {
				return fmt.Errorf("creating %s: %w", object.GetName(), err)
			}
		}
	}
	for _, l := range layerFiles {
		if len(releases[l.file]) == 0 {
			return fmt.Errorf("no Apps in %s", l.file)
		}
		e.Layers = append(e.Layers, Layer{l.layer, releases[l.file]})
	}
	return nil
}

func (e *Example) create(ctx context.Context, object client.Object, options Options) error {
	switch o := object.(type) {
	case *corev1.Namespace:
		return e.cluster.CreateNamespace(ctx, o.Name)
	case *priorityv1.AppPriority:
		if options.WithoutPolicies {
			return nil
		}
	case *appv1.Catalog:
		o.Spec.Repositories = []appv1.Repository{{URL: e.Repository.URL}}
	case *appv1.App:
		if options.Edit != nil {
			options.Edit(o)
		}
	}
	return e.cluster.Client.Create(ctx, object)
}

// Close stops serving the charts.
func (e *Example) Close() { e.Repository.Close() }

// Await waits until all the example's Apps are Deployed. If ctx ends first, the error names those that are not.
func (e *Example) Await(ctx context.Context) error {
	var waiting error
	err := wait.PollUntilContextCancel(ctx, 250*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		var apps appv1.AppList
		if err := e.cluster.Client.List(ctx, &apps, client.InNamespace(Namespace)); err != nil {
			return false, err
		}
		waiting = nil
		for i := range apps.Items {
			if ready := apps.Items[i].Status.Ready(); ready.Status != metav1.ConditionTrue {
				waiting = errors.Join(waiting, fmt.Errorf("%s is %s: %s", apps.Items[i].Name, ready.Reason, ready.Message))
			}
		}
		return waiting == nil, nil
	})
	return errors.Join(err, waiting)
}

// CheckOrder returns an error unless each layer was ready on the target before anything of the next was written.
func (e *Example) CheckOrder(ctx context.Context) error {
	if err := e.cluster.Recorder.Sync(ctx, ""); err != nil {
		return err
	}
	layers := make([][]string, 0, len(e.Layers))
	for _, layer := range e.Layers {
		layers = append(layers, layer.Releases)
	}
	return harness.CheckOrder(e.Events(), layers...)
}

// Events returns what has reached the namespaces of the example's releases.
func (e *Example) Events() localcluster.Events {
	return slices.DeleteFunc(slices.Clone(e.cluster.Recorder.Events("")), func(event localcluster.Event) bool {
		return !slices.Contains(e.namespaces, event.Namespace)
	})
}

func loadCharts(folder string) ([]localcluster.Chart, error) {
	files, err := filepath.Glob(filepath.Join(folder, "*", "Chart.yaml"))
	if err != nil {
		return nil, err
	}
	charts := make([]localcluster.Chart, 0, len(files))
	for _, file := range files {
		chart, err := localcluster.LoadChart(os.DirFS(filepath.Dir(file)))
		if err != nil {
			return nil, fmt.Errorf("loading %s: %w", file, err)
		}
		charts = append(charts, chart)
	}
	return charts, nil
}

// ReadObjects reads a file strictly.
func ReadObjects(path string, scheme *runtime.Scheme) ([]client.Object, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	documents := yaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	decoder := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer()
	var objects []client.Object
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		decoded, _, err := decoder.Decode(document, nil, nil)
		if err != nil {
			return nil, err
		}
		object, ok := decoded.(client.Object)
		if !ok {
			return nil, fmt.Errorf("a %T cannot be created", decoded)
		}
		objects = append(objects, object)
	}
}

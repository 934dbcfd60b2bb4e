package render

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/internal/helmrecord"
	"strata.dev/strata/internal/memory"
	"strata.dev/strata/internal/patches"
)

// maxObjects bounds a release's manifest with its hooks, and apart from them its crds/ folders.
const maxObjects = 5000

// work is one request in a worker.
type work struct {
	*request
	result
	chart   *parsedChart
	objects int
}

func (w *worker) perform(r *request) *result {
	k := &work{request: r}
	var values map[string]any
	var err error
	if k.chart, err = w.charts.get(r.Digest, func() []byte { return w.ask(fromWorker{WantsChart: true}).Data }); err == nil && r.Task != readCRDs {
		err = json.Unmarshal(r.Values, &values)
	}
	// A worker's heap is mostly what every package of the program has set up, which a small chart need not double.
	percent := 100
	if err == nil && k.chart.size+int64(len(r.Values)) < 256<<10 {
		percent = 40
	}
	debug.SetGCPercent(percent)
	switch {
	case err != nil:
	case r.Task == renderRelease:
		err = k.render(values, w)
	case r.Task == readCRDs:
		err = k.readCRDs()
	case r.Task == chooseCRDs:
		err = k.chooseCRDs(values)
	}
	if err != nil {
		refused, badPatch := errors.AsType[*patches.Error](err)
		if badPatch {
			err = refused
		}
		// A template can fail with a message of any length. Cut, it might end in half a secret, which no redaction finds.
		if len(err.Error()) > 1<<20 {
			err = errors.New("rendering failed, with a message of more than 1 MiB")
		}
		return &result{Error: err.Error(), InvalidManifest: k.InvalidManifest, BadPatch: badPatch}
	}
	return &k.result
}

func (k *work) render(values map[string]any, w *worker) error {
	// Said now, this spares encoding a chart that would only run into the memory limit.
	var files int
	for _, file := range k.chart.Files {
		files += len(file.Data)
	}
	if files > helmrecord.MaxSize {
		return helmrecord.ErrTooLarge
	}
	if !k.Floats {
		makeIntegers(values)
	}
	release, err := dryRun(copyChart(k.chart.Chart), values, k.Revision, k.Patches, w)
	if err != nil {
		return err
	}
	if digest, _ := patches.Digest(k.Patches); digest != "" {
		release.Manifest += patches.Comment(types.NamespacedName{Namespace: release.Namespace, Name: release.Name}, digest)
	}
	manifest, err := Parse(context.Background(), release.Manifest)
	if err != nil {
		k.InvalidManifest = true
		return err
	}
	for _, hook := range release.Hooks {
		objects, _ := Parse(context.Background(), hook.Manifest) // One that cannot be read fails only if it is run.
		if err := k.count(objects); err != nil {
			return err
		}
	}
	if k.Objects, err = k.encode(manifest); err != nil {
		return err
	}
	stored, err := json.Marshal(release.Chart)
	if err != nil {
		return fmt.Errorf("encoding the chart: %w", err)
	}
	// The record has the values as they are hashed. An integer beyond 2^53 is spelt differently in those that Helm was given.
	release.Version = k.Revision.Version
	k.Record, err = k.chart.records.Write(stored, k.Values, release.Manifest, release)
	return err
}

// readCRDs reads the crds/ folders of the chart and of all its subcharts. What is wrong with a file counts only if
// its chart is enabled.
func (k *work) readCRDs() error {
	for _, crd := range k.chart.CRDObjects() {
		file := crdFile{InSubchart: !slices.Contains(k.chart.Files, crd.File)}
		if objects, err := Parse(context.Background(), string(crd.File.Data)); err != nil {
			file.Error = fmt.Sprintf("reading %s: %v", crd.Filename, err)
		} else if file.Objects, err = k.encode(objects); err != nil {
			return err
		}
		k.Files = append(k.Files, file)
	}
	return nil
}

// chooseCRDs finds the files of the subcharts that the values enable.
func (k *work) chooseCRDs(values map[string]any) error {
	all, enabled := k.chart.CRDObjects(), copyChart(k.chart.Chart)
	if err := chartutil.ProcessDependencies(enabled, values); err != nil {
		return fmt.Errorf("processing the chart's dependencies: %w", err)
	}
	for _, crd := range enabled.CRDObjects() {
		// A subchart may be there under several aliases.
		if i := slices.IndexFunc(all, func(c chart.CRD) bool { return c.File == crd.File }); !slices.Contains(k.Chosen, i) {
			k.Chosen = append(k.Chosen, i)
		}
	}
	return nil
}

// count holds objects to the limits, which are there for the deployer: it keeps each one as wanted, found and written.
func (k *work) count(objects []*unstructured.Unstructured) error {
	for _, u := range objects {
		k.Size += memory.OfValue(u.Object)
	}
	if k.objects += len(objects); k.objects > maxObjects {
		return errors.New("the chart has more than the limit of 5,000 objects")
	}
	if k.Size > k.MaxDecoded {
		return fmt.Errorf("the chart's objects take more than %s of memory, and the limit is an eighth of --render-memory", quantity(k.MaxDecoded))
	}
	return nil
}

func (k *work) encode(objects []*unstructured.Unstructured) ([]byte, error) {
	if err := k.count(objects); err != nil {
		return nil, err
	}
	fields := make([]map[string]any, len(objects))
	for i, u := range objects {
		fields[i] = u.Object
	}
	return json.Marshal(fields)
}

package localcluster

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/yaml"
)

const (
	versionAnnotation = "simulator.strata.dev/version"
	markerAnnotation  = "simulator.strata.dev/marker"
)

// Chart is a small Helm chart, held in memory.
type Chart struct {
	Name, Version string
	// AppVersion defaults to Version.
	AppVersion  string
	Annotations map[string]string
	// Files go by their path in the chart. Chart.yaml is generated unless it is among them.
	Files map[string]string
}

// WorkloadChart returns a chart of one workload, which is named after the release. Its values:
//
//	kind      Deployment (the default), DaemonSet, StatefulSet or Job
//	replicas  1
//	marker    any text; a change of it restarts the workload, and shows as Event.Marker
//	delay     how long the workload takes to turn ready, such as "2s"
//	broken    true: the workload never turns ready; a Job fails
//	fail      any text: rendering fails with that message
func WorkloadChart(name, version string) Chart {
	return Chart{Name: name, Version: version, Files: map[string]string{"templates/workload.yaml": workloadTemplate}}
}

const workloadTemplate = `{{- with .Values.fail }}{{ fail . }}{{ end }}
{{- $kind := .Values.kind | default "Deployment" -}}
apiVersion: {{ eq $kind "Job" | ternary "batch/v1" "apps/v1" }}
kind: {{ $kind }}
metadata:
  name: {{ .Release.Name }}
spec:
  {{- if has $kind (list "Deployment" "StatefulSet") }}
  replicas: {{ .Values.replicas | default 1 }}
  {{- end }}
  {{- if ne $kind "Job" }}
  selector:
    matchLabels:
      app.kubernetes.io/instance: {{ .Release.Name }}
  {{- end }}
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: {{ .Release.Name }}
      annotations:
        ` + versionAnnotation + `: {{ .Chart.Version | quote }}
        ` + markerAnnotation + `: {{ .Values.marker | default "" | quote }}
        ` + DelayAnnotation + `: {{ .Values.delay | default "" | quote }}
        ` + BrokenAnnotation + `: {{ .Values.broken | default false | quote }}
    spec:
      restartPolicy: {{ eq $kind "Job" | ternary "Never" "Always" }}
      containers:
        - name: main
          image: example.invalid/{{ .Chart.Name }}:{{ .Chart.Version | replace "+" "_" }}
`

// With returns a copy of the chart with one more file, such as "templates/cm.yaml" or "values.yaml".
func (c Chart) With(path, content string) Chart {
	files := map[string]string{}
	maps.Copy(files, c.Files)
	files[path] = content
	c.Files = files
	return c
}

// WithHook returns a copy of the chart with a hook, such as "pre-install,pre-upgrade": the Job <release>-<name>.
func (c Chart) WithHook(name, hooks string) Chart {
	return c.With("templates/hook-"+name+".yaml", fmt.Sprintf(`apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-%s
  annotations:
    helm.sh/hook: %s
spec:
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: {{ .Release.Name }}
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: example.invalid/hook
`, name, hooks))
}

// CRD returns the CRD of a namespaced kind, served at v1, with a schema in YAML's flow style.
func CRD(group, kind, schema string) string {
	return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: %[1]s.%[2]s
spec:
  group: %[2]s
  names: {kind: %[3]s, plural: %[1]s}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: %[4]s
`, strings.ToLower(kind)+"s", group, kind, schema)
}

const anyFields = "{type: object, x-kubernetes-preserve-unknown-fields: true}"

// WithCRD returns a copy of the chart whose crds/ holds a CRD that takes any fields.
func (c Chart) WithCRD(group, kind string) Chart {
	return c.With("crds/"+strings.ToLower(kind)+"s.yaml", CRD(group, kind, anyFields))
}

// RouteCRD returns a CRD of the kind Route, whose spec has just these fields. Each is a map.
func RouteCRD(group string, fields ...string) string {
	var properties string
	for _, field := range fields {
		properties += field + ": " + anyFields + ", "
	}
	return CRD(group, "Route", "{type: object, properties: {spec: {type: object, properties: {"+properties+"}}}}")
}

// WithCustomResource returns a copy of the chart with one object, named after the release, of a WithCRD kind.
func (c Chart) WithCustomResource(group, kind string) Chart {
	return c.With("templates/"+strings.ToLower(kind)+".yaml",
		fmt.Sprintf("apiVersion: %s/v1\nkind: %s\nmetadata:\n  name: {{ .Release.Name }}\n", group, kind))
}

// LoadChart reads a chart's folder.
func LoadChart(folder fs.FS) (Chart, error) {
	files := map[string]string{}
	err := fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, path)
		files[path] = string(content)
		return err
	})
	if err != nil {
		return Chart{}, fmt.Errorf("reading a chart: %w", err)
	}
	var meta chartMetadata
	if err := yaml.Unmarshal([]byte(files["Chart.yaml"]), &meta); err != nil {
		return Chart{}, fmt.Errorf("reading Chart.yaml: %w", err)
	}
	return Chart{Name: meta.Name, Version: meta.Version, AppVersion: meta.AppVersion, Annotations: meta.Annotations, Files: files}, nil
}

// chartMetadata is Chart.yaml, and with its last fields an entry of an index.
type chartMetadata struct {
	APIVersion  string            `json:"apiVersion"`
	Name        string            `json:"name"`
	Version     string            `json:"version"`
	AppVersion  string            `json:"appVersion"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Digest      string            `json:"digest,omitempty"`
	URLs        []string          `json:"urls,omitempty"`
}

func (c Chart) metadata() chartMetadata {
	return chartMetadata{
		APIVersion: "v2", Name: c.Name, Version: c.Version, AppVersion: cmp.Or(c.AppVersion, c.Version), Annotations: c.Annotations,
	}
}

// Archive returns the chart as `helm package` would, with the same bytes for the same chart.
func (c Chart) Archive() []byte {
	// Encoding plain strings into memory cannot fail.
	meta, err := yaml.Marshal(c.metadata())
	utilruntime.Must(err)
	files := map[string]string{"Chart.yaml": string(meta)}
	maps.Copy(files, c.Files)

	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	packed := tar.NewWriter(zipped)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		utilruntime.Must(packed.WriteHeader(&tar.Header{Name: c.Name + "/" + path, Mode: 0o644, Size: int64(len(files[path]))}))
		_, err := packed.Write([]byte(files[path]))
		utilruntime.Must(err)
	}
	utilruntime.Must(packed.Close())
	utilruntime.Must(zipped.Close())
	return archive.Bytes()
}

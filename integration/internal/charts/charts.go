// Package charts generates charts and values that are large, or that run away.
package charts

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"strata.dev/strata/integration/localcluster"
)

// Version is that of all these charts.
const Version = "1.0.0"

// Templates that never end by themselves.
const (
	Doubling = `{{ $s := "x" }}{{ range until 64 }}{{ $s = print $s $s }}{{ end }}`
	Looping  = `{{ range until 3000 }}{{ range until 3000 }}{{ range until 3000 }}{{ range until 3000 }}{{ end }}{{ end }}{{ end }}{{ end }}`
)

// ConfigMaps is a template of 20,000 objects.
const ConfigMaps = `{{ range until 20000 }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ $.Release.Name }}-{{ . }}}}
{{ end }}`

// Runaway returns a workload's chart with one more template, which the value tame turns off.
func Runaway(name, template string) localcluster.Chart {
	return localcluster.WorkloadChart(name, Version).With("templates/runaway.yaml", "{{ if not .Values.tame }}"+template+"{{ end }}")
}

// Bulky returns a workload's chart that unpacks to 99 MiB. They are in a subchart, which Helm does not store.
func Bulky(name string) localcluster.Chart {
	chart := localcluster.WorkloadChart(name, Version).With("charts/bulk/Chart.yaml", "{apiVersion: v2, name: bulk, version: 1.0.0}")
	file := strings.Repeat("x", 3<<20)
	for i := range 33 {
		chart.Files[fmt.Sprint("charts/bulk/files/", i)] = file
	}
	return chart
}

// ManyMaps returns 760 KiB of values in 35,000 small maps.
func ManyMaps() string {
	var text strings.Builder
	for i := range 35000 {
		fmt.Fprintf(&text, "key%05d:\n  a: %06d\n", i, 100000+i)
	}
	return text.String()
}

// HeavyWorkloads is the number of Deployments in Heavy.
const HeavyWorkloads = 4

// Heavy returns a chart in the manner of a monitoring stack, of 100 objects and about 1 MB. It has 8 CRDs and 3 subcharts.
// Each of its four parts has a Deployment with its Service and rights, 12 dashboards and 8 custom resources.
func Heavy(name string) localcluster.Chart {
	random := rand.New(rand.NewPCG(1, 2))
	chart := localcluster.Chart{Name: name, Version: Version, Files: map[string]string{}}
	for i := range 8 {
		chart.Files[fmt.Sprintf("crds/%d.yaml", i)] = localcluster.CRD("heavy.example.com", fmt.Sprintf("Rule%d", i), schema(random))
	}
	for part := range HeavyWorkloads {
		folder := ""
		if part > 0 {
			folder = fmt.Sprintf("charts/part%d/", part)
			chart.Files[folder+"Chart.yaml"] = fmt.Sprintf("{apiVersion: v2, name: part%d, version: 1.0.0}", part)
		}
		values := "owner: '{{ .Release.Namespace }}'\nresources: {requests: {cpu: 10m, memory: 32Mi}}\nrules:\n"
		for i := range 12 {
			values += fmt.Sprintf("  - {alert: a%d, expr: %q, labels: {severity: warning}, annotations: {summary: %q}}\n", i, words(random, 8), words(random, 12))
			chart.Files[fmt.Sprintf("%sdashboards/d%d.json", folder, i)] = dashboard(random)
		}
		chart.Files[folder+"values.yaml"], chart.Files[folder+"templates/_helpers.tpl"], chart.Files[folder+"templates/all.yaml"] = values, helpers, objects
	}
	return chart
}

// words compresses about as prose does.
func words(random *rand.Rand, count int) string {
	all := make([]string, count)
	for i := range all {
		all[i] = fmt.Sprintf("w%x", random.IntN(30)*random.IntN(30)*7919)
	}
	return strings.Join(all, " ")
}

func dashboard(random *rand.Rand) string {
	panels := make([]string, 50)
	for i := range panels {
		panels[i] = fmt.Sprintf(`{"id": %d, "type": "timeseries", "gridPos": {"h": 8, "w": 12, "x": 0, "y": %d}, "title": %q, "targets": [{"expr": %q}]}`,
			i, 8*i, words(random, 3), words(random, 10))
	}
	return `{"panels": [` + strings.Join(panels, ",\n") + "]}"
}

func schema(random *rand.Rand) string {
	fields := "rules: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}"
	for i := range 150 {
		fields += fmt.Sprintf(", field%d: {type: string, description: %q}", i, words(random, 30))
	}
	return "{type: object, properties: {spec: {type: object, properties: {" + fields + "}}}}"
}

const helpers = `{{ define "name" }}{{ .Release.Name }}-{{ .Chart.Name }}{{ end }}
{{ define "labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name }}
owner: {{ tpl .Values.owner . }}
{{- end }}
{{ define "metadata" -}}
metadata:
  name: {{ include "name" (first .) }}{{ last . }}
  labels: {{- include "labels" (first .) | nindent 4 }}
{{- end }}`

const objects = `apiVersion: apps/v1
kind: Deployment
{{ include "metadata" (list . "") }}
spec:
  selector:
    matchLabels: {{- include "labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "labels" . | nindent 8 }}
    spec:
      serviceAccountName: {{ include "name" . }}
      containers:
        - name: main
          image: example.invalid/{{ .Chart.Name }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
---
apiVersion: v1
kind: Service
{{ include "metadata" (list . "") }}
spec:
  clusterIP: None
  selector: {{- include "labels" . | nindent 4 }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "metadata" (list . "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "metadata" (list . "") }}
rules: [{apiGroups: [""], resources: [pods], verbs: [get, list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "metadata" (list . "") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "name" . }}}
subjects: [{kind: ServiceAccount, name: {{ include "name" . }}}]
{{- range $path, $_ := .Files.Glob "dashboards/*" }}
---
apiVersion: v1
kind: ConfigMap
{{ include "metadata" (list $ (print "-" (base $path))) }}
data:
  dashboard.json: | {{- $.Files.Get $path | nindent 4 }}
{{- end }}
{{- range until 8 }}
---
apiVersion: heavy.example.com/v1
kind: Rule{{ . }}
{{ include "metadata" (list $ "") }}
spec:
  rules: {{- toYaml $.Values.rules | nindent 4 }}
{{- end }}
`

{{- $prefix := include "strata.fullname" . }}
{{- $labels := include "strata.labels" . | fromYaml }}
{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $prefix }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- merge dict (.labels | default dict) $labels | toYaml | nindent 4 }}
spec:
  # The alerts and the Grafana dashboard select job="strata".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "strata.selector" $ | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
      interval: {{ .interval }}
{{- end }}
{{- end }}
{{- with .Values.monitoring.alerts }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $prefix }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- merge dict (.labels | default dict) $labels | toYaml | nindent 4 }}
spec:
  {{- $page := "docs/troubleshooting.md" }}
  {{- $.Files.Get "files/alerts.yaml" | replace (print $page "#") (print (.runbookURL | default $page) "#") | nindent 2 }}
{{- end }}
{{- end }}
{{- with .Values.monitoring.grafanaDashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $prefix }}-grafana-dashboard
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- merge dict (.labels | default dict) $labels | toYaml | nindent 4 }}
data:
  strata.json: |
    {{- $.Files.Get "files/grafana.json" | nindent 4 }}
{{- end }}
{{- end }}

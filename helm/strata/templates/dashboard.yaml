{{- $dashboard := .Values.dashboard }}
{{- if and (not $dashboard.enabled) (or $dashboard.route.enabled $dashboard.autoscaling.enabled) }}
  {{- fail "dashboard.route and dashboard.autoscaling need dashboard.enabled=true" }}
{{- end }}
{{- if $dashboard.enabled }}
{{- $name := printf "%s-dashboard" (include "strata.fullname" .) }}
{{- $port := 8080 }}
{{- /* Values that are reused from 0.1.0 lack the key, and keep the dashboard where it is. */}}
{{- $onHost := and .Values.bootstrap.enabled .Values.bootstrap.dashboard }}
{{- if $onHost }}
  {{- /* The node's ports before this one are the controllers'. */}}
  {{- $port = add .Values.bootstrap.firstPort (include "strata.controllers" . | fromJsonArray | len | mul 2) }}
{{- end }}
{{- /* Its service account is bound to nothing: each request carries the viewer's own token. */}}
{{- include "strata.workload" (dict "root" . "name" $name "label" "dashboard" "pod" $dashboard
      "args" (list "dashboard" (printf "--listen=:%d" $port) "--forward-token") "ports" (list (dict "name" "http" "port" $port))
      "probePort" "http" "readyPath" "/healthz" "autoscaled" $dashboard.autoscaling.enabled "bootstrap" $onHost) }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "strata.metadata" (list . $name) | nindent 2 }}
    app.kubernetes.io/component: dashboard
spec:
  selector:
    {{- include "strata.selector" . | nindent 4 }}
    app.kubernetes.io/component: dashboard
  ports:
    - name: http
      port: 80
      targetPort: http
{{- with $dashboard.autoscaling }}
{{- if .enabled }}
{{- if gt (int .minReplicas) (int .maxReplicas) }}
  {{- fail "dashboard.autoscaling.minReplicas is above maxReplicas" }}
{{- end }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "strata.metadata" (list $ $name) | nindent 2 }}
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: {{ $name }}
  minReplicas: {{ int .minReplicas }}
  maxReplicas: {{ int .maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: {{ int .targetCPUUtilizationPercentage }}
{{- end }}
{{- end }}
{{- with $dashboard.route }}
{{- if .enabled }}
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  {{- include "strata.metadata" (list $ $name) | nindent 2 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .host }}
  host: {{ . | quote }}
  {{- end }}
  to:
    kind: Service
    name: {{ $name }}
  port:
    targetPort: http
  # Requests carry bearer tokens.
  tls:
    termination: edge
    insecureEdgeTerminationPolicy: Redirect
{{- end }}
{{- end }}
{{- end }}

{{- $flags := list "--namespace=$(POD_NAMESPACE)" "--leader-elect"
      (printf "--backend=%s" .Values.backend)
      (printf "--settle=%s" .Values.settle)
      (printf "--catalog-interval=%s" .Values.catalogInterval)
      (printf "--stall-after=%s" .Values.stallAfter)
      (printf "--log-level=%s" .Values.logLevel)
      (printf "--log-format=%s" .Values.logFormat) }}
{{- with .Values.driftInterval }}
  {{- $flags = append $flags (printf "--drift-interval=%s" .) }}
{{- end }}
{{- with .Values.renderTimeout }}
  {{- $flags = append $flags (printf "--render-timeout=%s" .) }}
{{- end }}
{{- with .Values.renderMemory }}
  {{- $flags = append $flags (printf "--render-memory=%s" .) }}
{{- end }}
{{- with .Values.trustedNamespaces }}
  {{- $flags = append $flags (printf "--trusted-namespaces=%s" (join "," .)) }}
{{- end }}
{{- with include "strata.watched" . | fromJsonArray }}
  {{- $flags = append $flags (printf "--watch-namespaces=%s" (join "," .)) }}
{{- end }}
{{- with .Values.appSelector }}
  {{- $flags = append $flags (printf "--app-selector=%s" .) }}
{{- end }}
{{- if include "strata.ordersHelmReleases" . }}
  {{- $flags = append $flags "--order-helmreleases" }}
{{- end }}
{{- if .Values.adoptOnly }}
  {{- $flags = append $flags "--adopt-only" }}
{{- end }}

{{- $controllers := include "strata.controllers" . | fromJsonArray }}
{{- range $index, $controller := $controllers }}
  {{- $metrics := 8080 }}
  {{- if $.Values.bootstrap.enabled }}
    {{- /* Pods on the host network share a node's ports. */}}
    {{- $metrics = add $.Values.bootstrap.firstPort (mul 2 $index) }}
  {{- end }}
  {{- $health := add1 $metrics }}
  {{- $args := list "controller" (printf "--components=%s" (join "," .components)) }}
  {{- with .shard }}
    {{- $args = append $args (printf "--shard=%s" .) }}
  {{- end }}
  {{- $args = concat $args $flags (list
        (printf "--metrics-bind-address=:%d" $metrics)
        (printf "--health-probe-bind-address=:%d" $health)) }}
  {{- include "strata.workload" (dict "root" $ "name" .name "label" .label "pod" .pod "args" $args
        "ports" (list (dict "name" "metrics" "port" $metrics) (dict "name" "health" "port" $health))
        "probePort" "health" "readyPath" "/readyz" "bootstrap" $.Values.bootstrap.enabled) }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "strata.metadata" (list . (printf "%s-metrics" (include "strata.fullname" .))) | nindent 2 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  # The dashboard's pods match too, but have no port of this name.
  selector:
    {{- include "strata.selector" . | nindent 4 }}
  ports:
    - name: metrics
      port: 8080
      targetPort: metrics

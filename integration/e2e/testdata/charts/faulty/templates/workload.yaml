{{- $container := dict "name" "main" "image" "localhost/strata-e2e:1" "terminationMessagePolicy" "FallbackToLogsOnError" }}
{{- $isJob := eq .Values.kind "Job" }}
apiVersion: {{ ternary "batch/v1" "apps/v1" $isJob }}
kind: {{ .Values.kind }}
metadata:
  name: web
spec:
  {{- if not $isJob }}
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  {{- end }}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}, version: {{ .Chart.Version }}}
    spec:
      {{- merge .Values.pod (dict "terminationGracePeriodSeconds" 1 "restartPolicy" (ternary "Never" "Always" $isJob)
            "containers" (list (merge .Values.container $container))) | toYaml | nindent 6 }}
{{- with .Values.hook }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations:
    helm.sh/hook: pre-install
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
spec:
  backoffLimit: {{ $.Values.hookRestarts }}
  template:
    spec:
      restartPolicy: {{ if $.Values.hookRestarts }}OnFailure{{ else }}Never{{ end }}
      containers: [{{ merge . $container | toJson }}]
{{- end }}

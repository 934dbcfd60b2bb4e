{{- if .Values.bootstrap.enabled }}
{{- /*
On the host network the old Pod goes before the new one is created. If that is then refused, as by a webhook that is
down, or its image cannot be pulled, no Strata is left to mend the cluster. This hook fails such an upgrade first.
*/}}
{{- $pod := (include "strata.controllers" . | fromJsonArray | first).pod }}
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "strata.fullname" . }}-preflight
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (dict "app.kubernetes.io/component" "preflight") (include "strata.selector" . | fromYaml)
          ($pod.podLabels | default dict) | toYaml | nindent 4 }}
  annotations:
    {{- merge (dict "helm.sh/hook" "pre-upgrade,pre-rollback" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded")
          ($pod.podAnnotations | default dict) | toYaml | nindent 4 }}
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  hostNetwork: true
  dnsPolicy: Default
  {{- include "strata.podSettings" (list . $pod .Values.bootstrap) | nindent 2 }}
  containers:
    - name: strata
      {{- include "strata.containerSettings" . | nindent 6 }}
      args: [--help]
      resources:
        requests: {cpu: 10m, memory: 16Mi}
        limits: {cpu: 500m, memory: 128Mi}
{{- end }}

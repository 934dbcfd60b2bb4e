{{- /* A role, and its binding to service accounts. Without a namespace, both are cluster-wide. */}}
{{- define "strata.grant" }}
{{- $kind := ternary "Role" "ClusterRole" (not (empty .namespace)) }}
{{- if .rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ .name }}
  {{- with .namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels:
    {{- include "strata.labels" .root | nindent 4 }}
rules:
  {{- .rules | trim | nindent 2 }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ .name }}
  {{- with .namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels:
    {{- include "strata.labels" .root | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .existingRole | default .name }}
subjects:
  {{- range .accounts }}
  - kind: ServiceAccount
    name: {{ . }}
    namespace: {{ $.root.Release.Namespace | quote }}
  {{- end }}
{{- end }}

{{- define "strata.rules.leases" }}
# RBAC cannot limit create by name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: {{ toJson . }}
  verbs: [get, update]
{{- end }}

{{- if .Values.rbac.create }}
{{- $prefix := include "strata.fullname" . }}
{{- $controllers := include "strata.controllers" . | fromJsonArray }}
{{- $watched := include "strata.watched" . | fromJsonArray }}

{{- range $component := list "scheduler" "deployer" }}
  {{- $accounts := list }}
  {{- range $controllers }}
    {{- if has $component .components }}
      {{- $accounts = append $accounts .name }}
    {{- end }}
  {{- end }}
  {{- $grant := dict "root" $ "name" (printf "%s-%s" $prefix $component) "accounts" $accounts }}
  {{- $cluster := include (printf "strata.rules.%s.cluster" $component) $ }}
  {{- $namespaced := include (printf "strata.rules.%s.namespaced" $component) $ }}
  {{- include "strata.grant" (merge (dict "rules" (ternary (print $cluster $namespaced) $cluster (empty $watched))) $grant) }}
  {{- range $watched }}
    {{- include "strata.grant" (merge (dict "rules" $namespaced "namespace" .) $grant) }}
  {{- end }}
  {{- if and (eq $component "deployer") (include "strata.clusterAdmin" $) }}
    {{- include "strata.grant" (dict "root" $ "name" (printf "%s-cluster-admin" $prefix)
          "existingRole" "cluster-admin" "accounts" $accounts) }}
  {{- end }}
{{- end }}

{{- range $controllers }}
  {{- include "strata.grant" (dict "root" $ "name" (printf "%s-leader" .name) "namespace" $.Release.Namespace
        "rules" (include "strata.rules.leases" .leases) "accounts" (list .name)) }}
{{- end }}
{{- end }}

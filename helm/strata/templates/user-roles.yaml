{{- if .Values.rbac.userRoles }}
{{- $prefix := include "strata.fullname" . }}
{{- $leases := list }}
{{- range include "strata.controllers" . | fromJsonArray }}
  {{- $leases = concat $leases .leases }}
{{- end }}
{{- $sources := "" }}
{{- if include "strata.ordersHelmReleases" . }}
  {{- $sources = "\n  - {apiGroups: [source.toolkit.fluxcd.io], resources: [ocirepositories, helmcharts], verbs: [get, list, watch]}" }}
{{- end }}
{{- /*
None of these is aggregated into view, edit or admin: in a trusted namespace, the right to write an App is
the right to act as the controller, and nobody should gain that by installing a chart.
*/}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $prefix }}-viewer
  labels:
    {{- include "strata.labels" . | nindent 4 }}
rules:
  - apiGroups: [application.giantswarm.io]
    resources: [apps, catalogs]
    verbs: [get, list, watch]
  - apiGroups: [apppriority.application.giantswarm.io]
    resources: [apppriorities, appsets, changewindows, clusterlayers]
    verbs: [get, list, watch]
  - apiGroups: [helm.toolkit.fluxcd.io]
    resources: [helmreleases]
    verbs: [get, list, watch]
  {{- $sources }}
  # To tell whether Strata runs, and so whether the statuses are current.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: {{ toJson $leases }}
    verbs: [get]
---
# Policies are cluster-scoped, so a RoleBinding cannot grant this.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $prefix }}-policy-viewer
  labels:
    {{- include "strata.labels" . | nindent 4 }}
rules:
  - apiGroups: [apppriority.application.giantswarm.io]
    resources: [apppriorities, changewindows]
    verbs: [get, list, watch]
  # To tell whether Strata runs, and so whether the statuses are current.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: {{ toJson $leases }}
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $prefix }}-customer
  labels:
    {{- include "strata.labels" . | nindent 4 }}
rules:
  # Not apps/status: whoever writes that can admit a revision past the gate.
  - apiGroups: [application.giantswarm.io]
    resources: [apps, catalogs]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [apppriority.application.giantswarm.io]
    resources: [apppriorities, changewindows, clusterlayers]
    verbs: [get, list, watch]
  - apiGroups: [helm.toolkit.fluxcd.io]
    resources: [helmreleases]
    verbs: [get, list, watch]
  {{- $sources }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $prefix }}-platform
  labels:
    {{- include "strata.labels" . | nindent 4 }}
rules:
  - apiGroups: [application.giantswarm.io]
    resources: [apps, catalogs]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [apppriority.application.giantswarm.io]
    resources: [apppriorities, appsets, changewindows]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  # To pause and resume a cluster.
  - apiGroups: [apppriority.application.giantswarm.io]
    resources: [clusterlayers]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [helm.toolkit.fluxcd.io]
    resources: [helmreleases]
    verbs: [get, list, watch]
  {{- $sources }}
  # To tell whether Strata runs, and so whether the statuses are current.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: {{ toJson $leases }}
    verbs: [get]
{{- end }}

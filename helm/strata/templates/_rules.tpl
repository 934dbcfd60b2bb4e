{{/*
What each component needs. The "cluster" rules are about cluster-scoped kinds, or are always granted
everywhere. The "namespaced" rules are granted only in the watched namespaces, if there are any.
*/}}

{{- define "strata.rules.scheduler.cluster" }}
- apiGroups: [apppriority.application.giantswarm.io]
  resources: [apppriorities, changewindows]
  verbs: [get, list, watch]
# To say that a policy cannot be read.
- apiGroups: [apppriority.application.giantswarm.io]
  resources: [apppriorities/status]
  verbs: [update]
# patch is for the finalizer of an AppSet that prunes.
- apiGroups: [apppriority.application.giantswarm.io]
  resources: [appsets]
  verbs: [get, list, watch, patch]
- apiGroups: [apppriority.application.giantswarm.io]
  resources: [appsets/status]
  verbs: [update]
# To notice when the CRDs of Flux or Cluster API appear, and to prune nothing when that of AppSets goes.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, watch]
{{- include "strata.rules.helmReleases.cluster" . }}
{{- end }}

{{- define "strata.rules.scheduler.namespaced" }}
- apiGroups: [application.giantswarm.io]
  resources: [apps, catalogs]
  verbs: [get, list, watch]
# To keep the Apps of AppSets, by their clusters' labels.
- apiGroups: [application.giantswarm.io]
  resources: [apps]
  verbs: [create, update, delete]
- apiGroups: [cluster.x-k8s.io]
  resources: [clusters]
  verbs: [get, list, watch]
- apiGroups: [application.giantswarm.io]
  resources: [apps/status]
  verbs: [update]
- apiGroups: [apppriority.application.giantswarm.io]
  resources: [clusterlayers]
  verbs: [get, list, watch, create, delete]
- apiGroups: [apppriority.application.giantswarm.io]
  resources: [clusterlayers/status]
  verbs: [update]
- apiGroups: [helm.toolkit.fluxcd.io]
  resources: [helmreleases]
  verbs: [get, list, watch]
# The scheduler asks only for metadata, to see that values have changed. RBAC cannot express that limit.
- apiGroups: [""]
  resources: [configmaps, secrets]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
{{- include "strata.rules.helmReleases.namespaced" . }}
{{- end }}

{{- define "strata.rules.deployer.cluster" }}
{{- include "strata.rules.helmReleases.cluster" . }}
# To leave releases in place when a namespace or the App CRD is terminating, and to notice Flux's CRDs.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, watch]
# The default batch size is the count of ready nodes.
- apiGroups: [""]
  resources: [nodes]
  verbs: [list]
{{- if and (eq .Values.backend "flux") (not .Values.watchNamespaces) }}
# To create a release's namespace with its namespaceConfig.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [create, patch]
# To apply a chart's crds/, and to keep Flux from deleting a CRD that is in use.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [create, patch]
{{- end }}
{{- end }}

{{- define "strata.rules.deployer.namespaced" }}
- apiGroups: [application.giantswarm.io]
  resources: [apps]
  verbs: [get, list, watch, patch]
- apiGroups: [application.giantswarm.io]
  resources: [apps/status]
  verbs: [update]
# To tell whether a layer is stable when a workload loses a Pod.
- apiGroups: [apppriority.application.giantswarm.io]
  resources: [clusterlayers]
  verbs: [get]
- apiGroups: [application.giantswarm.io]
  resources: [catalogs]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch]
# Values, kubeconfigs and credentials are read; a snapshot of each revision's values is written.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch, create, patch, delete]
# A tenant's App acts as its own service account.
- apiGroups: [""]
  resources: [serviceaccounts]
  verbs: [impersonate]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
{{- include "strata.rules.helmReleases.namespaced" . }}
{{- if include "strata.writesGates" . }}
# To create the HelmRelease that gates depend on, and mark it Ready.
- apiGroups: [helm.toolkit.fluxcd.io]
  resources: [helmreleases]
  verbs: [create]
- apiGroups: [helm.toolkit.fluxcd.io]
  resources: [helmreleases/status]
  resourceNames: [strata-gate]
  verbs: [patch]
# To have a source's edits held, and to resume it.
- apiGroups: [source.toolkit.fluxcd.io]
  resources: [ocirepositories, helmcharts]
  verbs: [patch]
{{- end }}
{{- if eq .Values.backend "flux" }}
- apiGroups: [helm.toolkit.fluxcd.io]
  resources: [helmreleases]
  verbs: [create, update, patch, delete]
- apiGroups: [source.toolkit.fluxcd.io]
  resources: [helmrepositories, helmcharts, externalartifacts]
  verbs: [create, update, patch, delete]
- apiGroups: [source.toolkit.fluxcd.io]
  resources: [externalartifacts/status]
  verbs: [update, patch]
# To keep Flux's copies of credentials current, and to mark Helm's release records as an App's.
- apiGroups: [""]
  resources: [secrets]
  verbs: [update]
# To replace a finished Job that an upgrade changes.
- apiGroups: [batch]
  resources: [jobs]
  verbs: [delete]
# A release may hold any kind. Strata watches its health, and sees it gone after an uninstall.
- apiGroups: ["*"]
  resources: ["*"]
  verbs: [get, list, watch]
{{- else }}
- apiGroups: [helm.toolkit.fluxcd.io]
  resources: [helmreleases]
  verbs: [get, list, watch]
{{- end }}
{{- end }}

{{- define "strata.rules.helmReleases.cluster" }}
{{- if include "strata.ordersHelmReleases" . }}
# To see whose HelmReleases are ordered.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [list, watch]
{{- end }}
{{- end }}

{{- define "strata.rules.helmReleases.namespaced" }}
{{- if include "strata.writesGates" . }}
# An ordered HelmRelease's status and gate lie in its annotations.
- apiGroups: [helm.toolkit.fluxcd.io]
  resources: [helmreleases]
  verbs: [patch]
- apiGroups: [source.toolkit.fluxcd.io]
  resources: [ocirepositories, helmcharts]
  verbs: [get, list, watch]
{{- end }}
{{- end }}

{{/* The prefix of every name. It leaves room for "-deployer-" and a shard's name. */}}
{{- define "strata.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-strata" .Release.Name) (contains "strata" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 30 | trimSuffix "-" -}}
{{- end -}}

{{- define "strata.selector" -}}
app.kubernetes.io/name: strata
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "strata.labels" -}}
{{ include "strata.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | quote }}
{{- end -}}

{{/* The name, namespace and labels of a namespaced object. Takes the root and the name. */}}
{{- define "strata.metadata" -}}
{{- $root := index . 0 -}}
name: {{ index . 1 }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "strata.labels" $root | nindent 2 }}
{{- end -}}

{{- define "strata.image" -}}
{{- if .Values.image.digest -}}
{{ .Values.image.repository }}@{{ .Values.image.digest }}
{{- else -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion | replace "+" "_" }}
{{- end -}}
{{- end -}}

{{/*
The Deployments that run `strata controller`, as a JSON list. Each has its name, the value of its component
label, the components and shard that it runs, the lease that each component takes, and its pod's settings.
Every Deployment has a service account of the same name.
*/}}
{{- define "strata.controllers" -}}
{{- $prefix := include "strata.fullname" . -}}
{{- $all := list -}}
{{- if .Values.split -}}
  {{- range $component := list "scheduler" "deployer" -}}
    {{- $all = append $all (dict "name" (printf "%s-%s" $prefix $component) "label" $component
          "components" (list $component) "layers" (list (get $.Values $component))) -}}
  {{- end -}}
{{- else -}}
  {{- if or .Values.scheduler (and .Values.deployer (not .Values.shards)) -}}
    {{- fail "the values under scheduler and deployer need split=true; without it, set them under controller" -}}
  {{- end -}}
  {{- $all = append $all (dict "name" $prefix "label" "controller" "components" (list "scheduler" "deployer")) -}}
{{- end -}}
{{- $seen := dict -}}
{{- range .Values.shards -}}
  {{- if hasKey $seen .name -}}
    {{- fail (printf "shards: %q is listed twice" .name) -}}
  {{- end -}}
  {{- $_ := set $seen .name true -}}
  {{- $all = append $all (dict "name" (printf "%s-deployer-%s" $prefix .name) "label" (printf "deployer-%s" .name)
        "components" (list "deployer") "shard" .name "layers" (list $.Values.deployer .)) -}}
{{- end -}}
{{- range $controller := $all -}}
  {{- /* Not merge, which would take false, 0 and [] for "not set". */ -}}
  {{- $pod := deepCopy $.Values.controller -}}
  {{- range .layers -}}
    {{- range $key, $value := . -}}
      {{- $_ := set $pod $key $value -}}
    {{- end -}}
  {{- end -}}
  {{- $leases := list -}}
  {{- range .components -}}
    {{- $leases = append $leases (list "strata" . $controller.shard | compact | join "-") -}}
  {{- end -}}
  {{- $_ := set (set (unset . "layers") "pod" $pod) "leases" $leases -}}
{{- end -}}
{{- toJson $all -}}
{{- end -}}

{{/* The namespaces that Strata is confined to, as a JSON list. It is empty if Strata serves them all. */}}
{{- define "strata.watched" -}}
{{- if .Values.watchNamespaces -}}
{{- append .Values.watchNamespaces .Release.Namespace | uniq | sortAlpha | toJson -}}
{{- else -}}
[]
{{- end -}}
{{- end -}}

{{/* Not empty if the deployer is to be cluster-admin. */}}
{{- define "strata.clusterAdmin" -}}
{{- if kindIs "bool" .Values.rbac.clusterAdmin -}}
{{- if .Values.rbac.clusterAdmin }}true{{ end -}}
{{- else if and (eq .Values.backend "helm") (not .Values.watchNamespaces) -}}
true
{{- end -}}
{{- end -}}

{{/* Not empty during an upgrade of a release that Helm applies server-side, as one of its objects shows. */}}
{{- define "strata.appliesServerSide" -}}
{{- if and .Release.IsUpgrade (semverCompare ">=4.0.0-0" .Capabilities.HelmVersion.Version) -}}
  {{- $service := lookup "v1" "Service" .Release.Namespace (printf "%s-metrics" (include "strata.fullname" .)) -}}
  {{- range dig "metadata" "managedFields" list $service -}}
    {{- if eq .operation "Apply" }}true{{ end -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/* Not empty if HelmReleases are ordered. Values that are reused from 0.1.0 have no such key. */}}
{{- define "strata.ordersHelmReleases" -}}
{{- if dig "enabled" false (.Values.helmReleases | default dict) }}true{{ end -}}
{{- end -}}

{{/* Not empty while Strata needs the rights to write gates: also once ordering is off, until it has removed them. */}}
{{- define "strata.writesGates" -}}
{{- if include "strata.ordersHelmReleases" . -}}
true
{{- else if and .Release.IsUpgrade (.Capabilities.APIVersions.Has "helm.toolkit.fluxcd.io/v2/HelmRelease") -}}
  {{- with lookup "helm.toolkit.fluxcd.io/v2" "HelmRelease" .Release.Namespace "strata-gate" -}}
    {{- if ne (dig "metadata" "annotations" "strata.dev/open" "" .) "disabled" }}true{{ end -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/* The newest API version at which the cluster serves MutatingAdmissionPolicies, or nothing. */}}
{{- define "strata.admissionPolicyVersion" -}}
{{- $served := "" -}}
{{- range list "v1alpha1" "v1beta1" "v1" -}}
  {{- if $.Capabilities.APIVersions.Has (printf "admissionregistration.k8s.io/%s/MutatingAdmissionPolicy" .) -}}
    {{- $served = printf "admissionregistration.k8s.io/%s" . -}}
  {{- end -}}
{{- end -}}
{{- $served -}}
{{- end -}}

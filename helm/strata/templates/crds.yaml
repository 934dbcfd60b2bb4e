{{- if .Values.crds.install }}
{{- /* As templates, the CRDs are upgraded with the chart. Deleting one would delete every object of its kind. */}}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
---
{{ toYaml $crd }}
{{- end }}

{{- /*
Helm can only install a policy whose CRD is served before the templates are, so that one CRD lies in crds/,
which Helm never upgrades and will not adopt as a template. A hook upgrades it instead: Helm 4 applies hooks
server-side and never deletes a CRD among them. Without server-side apply the hook would collide with the
existing CRD, so it is left out, and NOTES.txt gives the command.
*/}}
{{- if include "strata.appliesServerSide" . }}
{{- range $path, $_ := .Files.Glob "crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/hook" "pre-upgrade" }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
{{- end }}

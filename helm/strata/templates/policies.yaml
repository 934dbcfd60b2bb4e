{{- if .Values.policies.enabled }}
{{- $shipped := list }}
{{- range $path, $_ := .Files.Glob "files/policies/*.yaml" }}
{{- $policy := $.Files.Get $path | fromYaml }}
{{- $shipped = append $shipped $policy.metadata.name }}
{{- range $field, $value := get ($.Values.policies.overrides | default dict) $policy.metadata.name | default dict }}
  {{- $_ := set $policy.spec $field $value }}
{{- end }}
{{- $_ := set $policy.metadata "labels" (include "strata.labels" $ | fromYaml) }}
---
{{ toYaml $policy }}
{{- end }}
{{- range $name, $_ := .Values.policies.overrides }}
  {{- if not (has $name $shipped) }}
    {{- fail (printf "policies.overrides: %q is not one of the shipped policies: %s" $name (join ", " $shipped)) }}
  {{- end }}
{{- end }}
{{- end }}

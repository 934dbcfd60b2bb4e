{{- /* The two policies that hold Flux's HelmReleases. They need no running Pod. */}}
{{- with and (include "strata.ordersHelmReleases" .) (include "strata.admissionPolicyVersion" .) }}
{{- $version := . }}
{{- $name := printf "%s-%s" (include "strata.fullname" $) $.Release.Namespace }}
{{- $watched := include "strata.watched" $ | fromJsonArray }}
---
apiVersion: {{ $version }}
kind: MutatingAdmissionPolicy
metadata:
  name: {{ $name }}-gate
  labels:
    {{- include "strata.labels" $ | nindent 4 }}
spec:
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  matchConstraints:
    resourceRules:
      - apiGroups: [helm.toolkit.fluxcd.io]
        apiVersions: [v2]
        resources: [helmreleases]
        operations: [CREATE, UPDATE]
    namespaceSelector:
      matchLabels:
        strata.dev/order-helmreleases: "true"
      {{- with $watched }}
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
      {{- end }}
  matchConditions:
    - name: not-stratas-own
      expression: object.metadata.?name.orValue('') != 'strata-gate' && object.metadata.?labels[?'strata.dev/owner'].orValue('') == ''
    - name: not-deleted
      expression: has(object.spec) && !has(object.metadata.deletionTimestamp)
  variables:
    - name: gate
      expression: >-
        {'name': 'strata-gate', 'namespace': {{ $.Release.Namespace | toJson }}, 'readyExpr':
        "self.metadata.?annotations[?'strata.dev/admitted'].orValue('') == self.metadata.uid + '/' + string(self.metadata.generation)
        || 'strata.dev/open' in dep.metadata.?annotations.orValue({})"}
    - name: dependsOn
      expression: object.spec.?dependsOn.orValue([])
    # Where the gate is all that changes about a HelmRelease that is Ready, there is nothing to hold.
    - name: runs
      expression: >-
        oldObject != null && object.spec == oldObject.spec && !variables.dependsOn.exists(d, d.?name.orValue('') == 'strata-gate') &&
        oldObject.?status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True' && c.?observedGeneration.orValue(0) == oldObject.metadata.generation)
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          (!variables.runs || has(object.metadata.annotations) ? [] : [JSONPatch{op: 'add', path: '/metadata/annotations', value: {}}]) +
          (!variables.runs ? [] : [JSONPatch{op: 'add', path: '/metadata/annotations/strata.dev~1admitted',
          value: oldObject.metadata.uid + '/' + string(oldObject.metadata.generation + 1)}]) +
          (variables.gate in variables.dependsOn ? [] : [JSONPatch{op: 'add', path: '/spec/dependsOn',
          value: variables.dependsOn.filter(d, d.?name.orValue('') != 'strata-gate') + [variables.gate]}])
---
apiVersion: {{ $version }}
kind: MutatingAdmissionPolicy
metadata:
  name: {{ $name }}-source
  labels:
    {{- include "strata.labels" $ | nindent 4 }}
spec:
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  matchConstraints:
    resourceRules:
      - apiGroups: [source.toolkit.fluxcd.io]
        apiVersions: [v1]
        resources: [ocirepositories, helmcharts]
        operations: [UPDATE]
    # Strata labels the sources of the HelmReleases that it orders.
    objectSelector:
      matchLabels:
        strata.dev/ordered-by: {{ $.Release.Namespace | quote }}
  matchConditions:
    - name: edited-and-not-suspended
      expression: has(object.spec) && object.spec != oldObject.spec && !object.spec.?suspend.orValue(false)
    - name: not-resumed-by-strata
      expression: >-
        object.metadata.?annotations[?'strata.dev/resumed'].orValue('') != oldObject.metadata.uid + '/' + string(oldObject.metadata.generation)
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        # kubectl replace drops the label.
        expression: >-
          (has(object.metadata.annotations) ? [] : [JSONPatch{op: 'add', path: '/metadata/annotations', value: {}}]) +
          (has(object.metadata.labels) ? [] : [JSONPatch{op: 'add', path: '/metadata/labels', value: {}}]) + [
          JSONPatch{op: 'add', path: '/metadata/labels/strata.dev~1ordered-by', value: {{ $.Release.Namespace | toJson }}},
          JSONPatch{op: 'add', path: '/metadata/annotations/strata.dev~1held', value: has(object.spec.suspend) ? 'overruled' : 'true'},
          JSONPatch{op: 'add', path: '/spec/suspend', value: true}]
{{- range list "gate" "source" }}
---
apiVersion: {{ $version }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}-{{ . }}
  labels:
    {{- include "strata.labels" $ | nindent 4 }}
spec:
  policyName: {{ $name }}-{{ . }}
{{- end }}
{{- end }}

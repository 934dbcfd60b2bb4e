{{/*
A service account, a Deployment and its PodDisruptionBudget. Takes a dict of:
  root, name, label (the component's), pod (settings shaped like .Values.controller),
  args, ports (a list of name and port), probePort, readyPath, autoscaled, bootstrap.
*/}}
{{- define "strata.workload" }}
{{- $root := .root }}
{{- $pod := .pod }}
{{- $bootstrap := ternary $root.Values.bootstrap dict (not (empty .bootstrap)) }}
{{- $selector := printf "%s\napp.kubernetes.io/component: %s" (include "strata.selector" $root) .label }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "strata.metadata" (list $root .name) | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "strata.metadata" (list $root .name) | nindent 2 }}
    app.kubernetes.io/component: {{ .label }}
spec:
  {{- if not .autoscaled }}
  replicas: {{ int $pod.replicas }}
  {{- end }}
  {{- if $bootstrap }}
  # On a single node, a new pod cannot start while the old one holds the host's ports.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  {{- end }}
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (fromYaml $selector) ($pod.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with $pod.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ .name }}
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      {{- if $bootstrap }}
      hostNetwork: true
      dnsPolicy: {{ $bootstrap.dnsPolicy }}
      {{- end }}
      {{- include "strata.podSettings" (list $root $pod $bootstrap) | nindent 6 }}
      containers:
        - name: strata
          {{- include "strata.containerSettings" $root | nindent 10 }}
          args:
            {{- concat .args ($pod.extraArgs | default list) | toYaml | nindent 12 }}
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: HOME
              value: /tmp
            {{- if dig "limits" "memory" "" ($pod.resources | default dict) }}
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef:
                  resource: limits.memory
                  divisor: "1"
            {{- end }}
            {{- if dig "apiServer" "host" "" $bootstrap }}
            - name: KUBERNETES_SERVICE_HOST
              value: {{ $bootstrap.apiServer.host | quote }}
            - name: KUBERNETES_SERVICE_PORT
              value: {{ int $bootstrap.apiServer.port | quote }}
            {{- end }}
            {{- with $pod.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            {{- range .ports }}
            - name: {{ .name }}
              containerPort: {{ .port }}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: {{ .probePort }}}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: {{ .readyPath }}, port: {{ .probePort }}}
            timeoutSeconds: 5
            periodSeconds: 5
          {{- with $pod.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: tmp
              mountPath: /tmp
            {{- with $pod.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {}
        {{- with $pod.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- $selector | nindent 14 }}
      {{- with $pod.affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- if $pod.podDisruptionBudget }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "strata.metadata" (list $root .name) | nindent 2 }}
spec:
  # Not minAvailable, which would block every drain while there is one replica.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
{{- end }}
{{- end }}

{{/* What lets a Pod onto a node. Takes the root, the Pod's settings, and those of bootstrap or an empty dict. */}}
{{- define "strata.podSettings" -}}
{{- $root := index . 0 -}}
{{- $pod := index . 1 -}}
# No user ID: the image names one, and OpenShift assigns its own.
securityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
nodeSelector:
  {{- merge (dict "kubernetes.io/os" "linux") ($pod.nodeSelector | default dict) | toYaml | nindent 2 }}
{{- with concat ($pod.tolerations | default list) ((index . 2).tolerations | default list) }}
tolerations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with $pod.priorityClassName }}
priorityClassName: {{ . | quote }}
{{- end }}
{{- with $root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "strata.containerSettings" -}}
image: {{ include "strata.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}

{{- $host := printf "widgets.%s.svc" .Release.Namespace }}
{{- $new := genSelfSignedCert $host nil (list $host) 1 }}
{{- $tls := (lookup "v1" "Secret" .Release.Namespace "widgets").data | default (dict "tls.crt" (b64enc $new.Cert) "tls.key" (b64enc $new.Key)) }}
apiVersion: v1
kind: Secret
metadata:
  name: widgets
data: {{ toJson $tls }}
---
apiVersion: v1
kind: Service
metadata:
  name: widgets
spec:
  selector: {app: widgets}
  ports: [{port: 443, targetPort: 8443}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: widgets
spec:
  selector:
    matchLabels: {app: widgets}
  template:
    metadata:
      labels: {app: widgets, version: {{ .Chart.Version }}}
    spec:
      containers:
        - name: main
          image: localhost/strata-e2e:1
          command: [webhook]
          readinessProbe:
            tcpSocket: {port: 8443}
            periodSeconds: 1
          volumeMounts: [{name: tls, mountPath: /tls}]
      volumes: [{name: tls, secret: {secretName: widgets}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: e2e-widgets
webhooks:
  - name: widgets.e2e.strata.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    rules: [{apiGroups: [e2e.strata.dev], apiVersions: [v1], resources: [widgets], operations: [CREATE, UPDATE]}]
    clientConfig:
      caBundle: {{ get $tls "tls.crt" }}
      service: {namespace: {{ .Release.Namespace }}, name: widgets}
  {{- /* For the Pods of a namespace with the label webhook: one that denies them, and one that is down. */}}
  {{- range $label, $service := dict "denies" "widgets" "down" "nothing" }}
  - name: {{ $label }}.e2e.strata.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    namespaceSelector:
      matchLabels: {webhook: {{ $label }}}
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
    clientConfig:
      caBundle: {{ get $tls "tls.crt" }}
      service: {namespace: {{ $.Release.Namespace }}, name: {{ $service }}, path: /deny}
  {{- end }}

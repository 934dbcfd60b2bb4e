apiVersion: v1
kind: ServiceAccount
metadata:
  name: dns
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: e2e-dns
rules:
  - apiGroups: ["", discovery.k8s.io]
    resources: [services, endpoints, endpointslices, namespaces]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: e2e-dns
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: e2e-dns}
subjects: [{kind: ServiceAccount, name: dns, namespace: {{ .Release.Namespace }}}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: dns
data:
  Corefile: |
    .:1053 {
      ready
      kubernetes cluster.local
    }
---
apiVersion: v1
kind: Service
metadata:
  name: dns
spec:
  clusterIP: {{ .Values.address }}
  selector: {app: dns}
  ports: [{port: 53, targetPort: 1053, protocol: UDP}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dns
spec:
  selector:
    matchLabels: {app: dns}
  template:
    metadata:
      labels: {app: dns, version: {{ .Chart.Version }}}
    spec:
      serviceAccountName: dns
      containers:
        - name: main
          image: localhost/strata-e2e:1
          command: [coredns, -conf, /config/Corefile]
          readinessProbe:
            httpGet: {path: /ready, port: 8181}
            periodSeconds: 1
          volumeMounts: [{name: config, mountPath: /config}]
      volumes: [{name: config, configMap: {name: dns}}]

apiVersion: e2e.strata.dev/v1
kind: Widget
metadata:
  name: shop
spec:
  version: {{ .Chart.Version }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop, version: {{ .Chart.Version }}}
    spec:
      terminationGracePeriodSeconds: 1
      dnsPolicy: None
      dnsConfig:
        nameservers: [{{ .Values.dns }}]
      containers:
        - name: main
          image: localhost/strata-e2e:1
          command: [sh, -ec, "nslookup -type=a kubernetes.default.svc.cluster.local; touch /ready; sleep 86400"]
          readinessProbe:
            exec: {command: [test, -e, /ready]}
            periodSeconds: 1

apiVersion: v1
kind: Namespace
metadata:
  name: org-fleet
---
apiVersion: application.giantswarm.io/v1alpha1
kind: Catalog
metadata:
  name: default
  namespace: org-fleet
spec:
  repositories:
    - URL: http://charts.example.com
---
apiVersion: apppriority.application.giantswarm.io/v1alpha1
kind: AppSet
metadata:
  name: default-apps
spec:
  namespaces: ["org-*"]
  clusterSelector:
    matchLabels: {provider: aws}
  apps:
    - name: cilium
      spec:
        catalog: default
        name: agent
        version: 1.0.0
        namespace: kube-system
        values: {cluster: "${cluster.name}", region: "${cluster.labels.region}"}
    - name: coredns
      spec: {catalog: default, name: service, version: 1.0.0, namespace: kube-system, values: {replicas: 2}}
    - name: metrics-server
      spec: {catalog: default, name: service, version: 1.0.0, namespace: kube-system}
  overrides:
    - clusterSelector:
        matchLabels: {env: staging}
      app: coredns
      spec: {values: {replicas: 1}}

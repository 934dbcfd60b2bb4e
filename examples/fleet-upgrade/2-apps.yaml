# Serve ./chart from your repository as 1.0.0 and 1.1.0, and put its address here.
apiVersion: application.giantswarm.io/v1alpha1
kind: Catalog
metadata:
  name: core
  namespace: org-acme
spec:
  repositories:
    - URL: https://charts.example.com
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: staging-1-dns
  namespace: org-acme
  labels: {giantswarm.io/cluster: staging-1}
spec: {catalog: core, name: dns, namespace: kube-system, version: 1.0.0}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: prod-1-dns
  namespace: org-acme
  labels: {giantswarm.io/cluster: prod-1}
spec: {catalog: core, name: dns, namespace: kube-system, version: 1.0.0}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: prod-2-dns
  namespace: org-acme
  labels: {giantswarm.io/cluster: prod-2}
spec: {catalog: core, name: dns, namespace: kube-system, version: 1.0.0, values: {memory: 32Mi}}

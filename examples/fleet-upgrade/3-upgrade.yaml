# The whole fleet is edited at once. The policies decide when each cluster follows.
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: staging-1-dns
  namespace: org-acme
  labels: {giantswarm.io/cluster: staging-1}
spec: {catalog: core, name: dns, namespace: kube-system, version: 1.1.0}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: prod-1-dns
  namespace: org-acme
  labels: {giantswarm.io/cluster: prod-1}
spec: {catalog: core, name: dns, namespace: kube-system, version: 1.1.0}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: prod-2-dns
  namespace: org-acme
  labels: {giantswarm.io/cluster: prod-2}
spec: {catalog: core, name: dns, namespace: kube-system, version: 1.1.0, values: {memory: 32Mi}}

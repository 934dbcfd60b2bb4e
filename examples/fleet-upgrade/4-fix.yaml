# Version 1.1.0 needs more memory than this cluster gave it.
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: prod-2-dns
  namespace: org-acme
  labels: {giantswarm.io/cluster: prod-2}
spec: {catalog: core, name: dns, namespace: kube-system, version: 1.1.0, values: {memory: 128Mi}}

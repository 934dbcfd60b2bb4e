apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: ingress
  namespace: strata-system
spec:
  catalog: platform
  name: ingress-controller
  version: 1.2.x
  namespace: ingress
  kubeConfig:
    inCluster: true
  values:
    replicas: 2

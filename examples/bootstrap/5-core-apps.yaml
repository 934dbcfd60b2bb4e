# These are applied last and deployed first.
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: demo-cilium
  namespace: org-acme
  labels:
    giantswarm.io/cluster: demo
spec:
  catalog: default
  name: agent
  namespace: kube-system
  version: 1.0.0
  values: {startup: 4s}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: demo-coredns
  namespace: org-acme
  labels:
    giantswarm.io/cluster: demo
spec:
  catalog: default
  name: service
  namespace: kube-system
  version: 1.0.0
  values: {replicas: 2, startup: 5s}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: demo-cloud-provider-aws
  namespace: org-acme
  labels:
    giantswarm.io/cluster: demo
spec:
  catalog: default
  name: agent
  namespace: kube-system
  version: 1.0.0
  values: {startup: 2s}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: demo-prometheus-operator-crd
  namespace: org-acme
  labels:
    giantswarm.io/cluster: demo
spec:
  catalog: default
  name: definitions
  namespace: monitoring
  version: 1.0.0
  values: {group: monitoring.example.com, kind: ServiceMonitor, plural: servicemonitors, startup: 4s}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: demo-kyverno-crds
  namespace: org-acme
  labels:
    giantswarm.io/cluster: demo
spec:
  catalog: default
  name: definitions
  namespace: kyverno
  version: 1.0.0
  values: {group: policy.example.com, kind: Policy, plural: policies}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: demo-vertical-pod-autoscaler-crd
  namespace: org-acme
  labels:
    giantswarm.io/cluster: demo
spec:
  catalog: default
  name: definitions
  namespace: kube-system
  version: 1.0.0
  values: {group: autoscaling.example.com, kind: Autoscaler, plural: autoscalers}

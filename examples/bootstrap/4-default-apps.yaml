# Named after the default Apps of a Giant Swarm release for AWS. The charts are stand-ins.
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: demo-alloy-logs
  namespace: org-acme
  labels:
    giantswarm.io/cluster: demo
spec:
  catalog: default
  name: agent
  namespace: monitoring
  version: 1.0.0
  values: {startup: 2s}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: demo-alloy-metrics
  namespace: org-acme
  labels:
    giantswarm.io/cluster: demo
spec:
  catalog: default
  name: database
  namespace: monitoring
  version: 1.0.0
  values: {startup: 3s}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: demo-aws-ebs-csi-driver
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
  name: demo-aws-pod-identity-webhook
  namespace: org-acme
  labels:
    giantswarm.io/cluster: demo
spec:
  catalog: default
  name: service
  namespace: kube-system
  version: 1.0.0
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: demo-cert-exporter
  namespace: org-acme
  labels:
    giantswarm.io/cluster: demo
spec:
  catalog: default
  name: agent
  namespace: kube-system
  version: 1.0.0
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: demo-cert-manager
  namespace: org-acme
  labels:
    giantswarm.io/cluster: demo
spec:
  catalog: default
  name: service
  namespace: kube-system
  version: 1.0.0
  values: {startup: 4s}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: demo-cilium-servicemonitors
  namespace: org-acme
  labels:
    giantswarm.io/cluster: demo
spec:
  catalog: default
  name: monitor
  namespace: kube-system
  version: 1.0.0
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: demo-cluster-autoscaler
  namespace: org-acme
  labels:
    giantswarm.io/cluster: demo
spec:
  catalog: default
  name: service
  namespace: kube-system
  version: 1.0.0
  values: {startup: 2s}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: demo-etcd-k8s-res-count-exporter
  namespace: org-acme
  labels:
    giantswarm.io/cluster: demo
spec:
  catalog: default
  name: service
  namespace: kube-system
  version: 1.0.0
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: demo-external-dns
  namespace: org-acme
  labels:
    giantswarm.io/cluster: demo
spec:
  catalog: default
  name: service
  namespace: kube-system
  version: 1.0.0
  values: {startup: 2s}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: demo-irsa-servicemonitors
  namespace: org-acme
  labels:
    giantswarm.io/cluster: demo
spec:
  catalog: default
  name: monitor
  namespace: kube-system
  version: 1.0.0
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: demo-k8s-audit-metrics
  namespace: org-acme
  labels:
    giantswarm.io/cluster: demo
spec:
  catalog: default
  name: agent
  namespace: kube-system
  version: 1.0.0
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: demo-k8s-dns-node-cache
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
  name: demo-kube-prometheus-stack
  namespace: org-acme
  labels:
    giantswarm.io/cluster: demo
spec:
  catalog: default
  name: service
  namespace: monitoring
  version: 1.0.0
  values: {startup: 5s}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: demo-kyverno
  namespace: org-acme
  labels:
    giantswarm.io/cluster: demo
spec:
  catalog: default
  name: service
  namespace: kyverno
  version: 1.0.0
  values: {startup: 4s}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: demo-metrics-server
  namespace: org-acme
  labels:
    giantswarm.io/cluster: demo
spec:
  catalog: default
  name: service
  namespace: kube-system
  version: 1.0.0
  values: {startup: 2s}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: demo-net-exporter
  namespace: org-acme
  labels:
    giantswarm.io/cluster: demo
spec:
  catalog: default
  name: agent
  namespace: kube-system
  version: 1.0.0
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: demo-node-exporter
  namespace: org-acme
  labels:
    giantswarm.io/cluster: demo
spec:
  catalog: default
  name: agent
  namespace: kube-system
  version: 1.0.0
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: demo-teleport-kube-agent
  namespace: org-acme
  labels:
    giantswarm.io/cluster: demo
spec:
  catalog: default
  name: database
  namespace: kube-system
  version: 1.0.0
  values: {startup: 3s}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: demo-vertical-pod-autoscaler
  namespace: org-acme
  labels:
    giantswarm.io/cluster: demo
spec:
  catalog: default
  name: service
  namespace: kube-system
  version: 1.0.0
  values: {startup: 3s}

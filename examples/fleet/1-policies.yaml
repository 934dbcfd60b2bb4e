apiVersion: apppriority.application.giantswarm.io/v1alpha1
kind: AppPriority
metadata:
  name: network
spec:
  priority: 100
  clusters: ["staging-*", "prod-*"]
  match: [{name: cilium}, {name: coredns}]
  strategy:
    # All other clusters are the last stage. A real soak would be an hour or a day.
    stages:
      - {clusters: ["staging-*"], soak: 4s}
---
apiVersion: apppriority.application.giantswarm.io/v1alpha1
kind: AppPriority
metadata:
  name: apps
spec:
  priority: 1000
  clusters: ["staging-*", "prod-*"]

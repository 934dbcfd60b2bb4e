# The only place where order is stated. No App mentions another.
apiVersion: apppriority.application.giantswarm.io/v1alpha1
kind: AppPriority
metadata:
  name: core
spec:
  priority: 100
  clusters: [demo]
  match:
    - {catalog: default, name: cilium}
    - {catalog: default, name: coredns}
    - {catalog: default, name: "cloud-provider-*"}
    - {catalog: default, name: "*-crd"}
    - {catalog: default, name: "*-crds"}
  # Later layers wait for these even before they exist.
  expect:
    apps: [cilium, coredns, prometheus-operator-crd]
  stabilisationDelay: 3s
---
apiVersion: apppriority.application.giantswarm.io/v1alpha1
kind: AppPriority
metadata:
  name: defaults
spec:
  priority: 200
  clusters: [demo]
  match:
    - catalog: default
  stabilisationDelay: 2s
---
apiVersion: apppriority.application.giantswarm.io/v1alpha1
kind: AppPriority
metadata:
  name: customer
spec:
  priority: 1000
  clusters: [demo]

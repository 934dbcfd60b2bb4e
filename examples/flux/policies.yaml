apiVersion: apppriority.application.giantswarm.io/v1alpha1
kind: AppPriority
metadata: {name: network}
spec:
  priority: 50
  match: [{name: cilium}]
  expect: {helmReleases: [cilium]}
  stabilisationDelay: 5s
---
apiVersion: apppriority.application.giantswarm.io/v1alpha1
kind: AppPriority
metadata: {name: platform}
spec:
  priority: 150
  match: [{name: cert-manager}]

# The CNI has a layer of its own, before the shipped ones, so that it outlasts the Pods that need it in order to stop.
apiVersion: apppriority.application.giantswarm.io/v1alpha1
kind: AppPriority
metadata: {name: network}
spec:
  priority: 50
  match: [{name: cni}]

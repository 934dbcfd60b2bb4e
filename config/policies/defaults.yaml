# The Apps that every cluster gets.
apiVersion: apppriority.application.giantswarm.io/v1alpha1
kind: AppPriority
metadata:
  name: defaults
spec:
  priority: 200
  stabilisationDelay: 10s
  match:
    - {catalog: default}
    - {catalog: cluster}

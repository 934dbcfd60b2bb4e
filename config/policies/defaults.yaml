# The Apps that every cluster gets.
apiVersion: apppriority.application.giantswarm.io/v1alpha1
kind: AppPriority
metadata:
  name: defaults
spec:
  priority: 200
  match:
    - {catalog: default}
    - {catalog: cluster}

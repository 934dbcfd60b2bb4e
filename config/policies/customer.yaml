# Everything else.
apiVersion: apppriority.application.giantswarm.io/v1alpha1
kind: AppPriority
metadata:
  name: customer
spec:
  priority: 1000

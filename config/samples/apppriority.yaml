# A layer between the shipped defaults (200) and customer (1000).
apiVersion: apppriority.application.giantswarm.io/v1alpha1
kind: AppPriority
metadata:
  name: platform
spec:
  priority: 500
  match:
    - catalog: platform
  stabilisationDelay: 30s
  strategy:
    type: InBatches
    batchSize: 2

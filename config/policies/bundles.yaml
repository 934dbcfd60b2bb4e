# Bundles go first, because they create Apps of every other layer. Once they have, they hold nothing.
apiVersion: apppriority.application.giantswarm.io/v1alpha1
kind: AppPriority
metadata:
  name: bundles
spec:
  priority: 10
  match:
    - {bundle: true, catalog: default}
    - {bundle: true, catalog: cluster}
    - {bundle: true, catalog: giantswarm}
  gate: Bootstrap

apiVersion: application.giantswarm.io/v1alpha1
kind: Catalog
metadata:
  name: platform
  namespace: strata-system
spec:
  repositories:
    - type: helm
      URL: https://charts.example.com
    # A mirror, tried when the first fails.
    - type: oci
      URL: oci://registry.example.com/charts

apiVersion: v1
kind: Namespace
metadata:
  name: org-acme
---
# `make demo` serves the folder ../charts on loopback, and puts that address in place of these.
apiVersion: application.giantswarm.io/v1alpha1
kind: Catalog
metadata:
  name: default
  namespace: org-acme
spec:
  repositories:
    - URL: http://charts.example.com
---
apiVersion: application.giantswarm.io/v1alpha1
kind: Catalog
metadata:
  name: acme
  namespace: org-acme
spec:
  repositories:
    - URL: http://charts.example.com

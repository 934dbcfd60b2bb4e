apiVersion: v1
kind: Namespace
metadata:
  name: strata-system
  labels:
    pod-security.kubernetes.io/enforce: restricted

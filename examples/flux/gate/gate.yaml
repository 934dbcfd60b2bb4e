apiVersion: v1
kind: ConfigMap
metadata:
  name: strata-gate
  annotations:
    config.kubernetes.io/local-config: "true"
data:
  # Where Strata runs.
  namespace: strata-system
  readyExpr: >-
    self.metadata.?annotations[?'strata.dev/admitted'].orValue('') == self.metadata.uid + '/' + string(self.metadata.generation)
    || 'strata.dev/open' in dep.metadata.?annotations.orValue({})

apiVersion: apppriority.application.giantswarm.io/v1alpha1
kind: AppPriority
metadata:
  name: core
spec:
  priority: 100
  match: [{catalog: core}]
  clusters: ["staging-*", "prod-*"]
  # An upgrade that fails, or loses its health within the delay, is rolled back.
  onFailure: Rollback
  stabilisationDelay: 10m
  strategy:
    # All other clusters are the last stage.
    stages:
      - {clusters: ["staging-*"], soak: 1h}
---
apiVersion: apppriority.application.giantswarm.io/v1alpha1
kind: ChangeWindow
metadata:
  name: prod-nights
spec:
  clusters: ["prod-*"]
  allow:
    - {schedule: "0 22 * * MON-THU", duration: 4h, timeZone: Europe/Berlin, reason: weeknights only}

apiVersion: v1
items:
- apiVersion: apps/v1
  kind: DaemonSet
  metadata:
    annotations:
      deprecated.daemonset.template.generation: "1"
      meta.helm.sh/release-name: webhook-down
      meta.helm.sh/release-namespace: webhook-down
    creationTimestamp: "2026-12-31T12:54:28Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: web
    namespace: webhook-down
    resourceVersion: "1671"
    uid: 62dc66da-27dd-4957-b0f9-5086b763f25d
  spec:
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: webhook-down
    template:
      metadata:
        labels:
          app: webhook-down
          version: 1.0.0
      spec:
        containers:
        - image: localhost/strata-e2e:1
          imagePullPolicy: IfNotPresent
          name: main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: FallbackToLogsOnError
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 1
    updateStrategy:
      rollingUpdate:
        maxSurge: 0
        maxUnavailable: 1
      type: RollingUpdate
  status:
    currentNumberScheduled: 0
    desiredNumberScheduled: 1
    numberMisscheduled: 0
    numberReady: 0
    numberUnavailable: 1
    observedGeneration: 1
- apiVersion: v1
  count: 11
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:28Z"
  involvedObject:
    apiVersion: apps/v1
    kind: DaemonSet
    name: web
    namespace: webhook-down
    resourceVersion: "1651"
    uid: 62dc66da-27dd-4957-b0f9-5086b763f25d
  kind: Event
  lastTimestamp: "2026-12-31T12:54:33Z"
  message: 'Error creating: Internal error occurred: failed calling webhook "down.e2e.strata.dev":
    failed to call webhook: Post "https://nothing.widgets.svc:443/deny?timeout=10s":
    service "nothing" not found'
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    name: web.18f657d3cdbf6459
    namespace: webhook-down
    resourceVersion: "1896"
    uid: 88bf02e2-7483-402e-b69e-ebc845d0d866
  reason: FailedCreate
  reportingComponent: daemonset-controller
  reportingInstance: ""
  source:
    component: daemonset-controller
  type: Warning
kind: List
metadata:
  resourceVersion: ""

apiVersion: v1
items:
- action: Binding
  apiVersion: v1
  eventTime: "2026-12-31T12:54:28.572487Z"
  firstTimestamp: null
  involvedObject:
    apiVersion: v1
    kind: Pod
    name: migrate-bss7b
    namespace: hook-exits
    resourceVersion: "1711"
    uid: 0488f827-71d1-4fa5-81c0-2503f770f35f
  kind: Event
  lastTimestamp: null
  message: Successfully assigned hook-exits/migrate-bss7b to node
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    name: migrate-bss7b.18f657d3d90fc32a
    namespace: hook-exits
    resourceVersion: "1744"
    uid: 4ed8a1ec-8d91-4ef6-975d-103fec854161
  reason: Scheduled
  reportingComponent: default-scheduler
  reportingInstance: default-scheduler-node
  source: {}
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:29Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{main}
    kind: Pod
    name: migrate-bss7b
    namespace: hook-exits
    resourceVersion: "1729"
    uid: 0488f827-71d1-4fa5-81c0-2503f770f35f
  kind: Event
  lastTimestamp: "2026-12-31T12:54:29Z"
  message: Container image "localhost/strata-e2e:1" already present on machine
  metadata:
    creationTimestamp: "2026-12-31T12:54:29Z"
    name: migrate-bss7b.18f657d3f517d036
    namespace: hook-exits
    resourceVersion: "1805"
    uid: 52acecc5-caef-4582-a657-3e49a44fa010
  reason: Pulled
  reportingComponent: kubelet
  reportingInstance: node
  source:
    component: kubelet
    host: node
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:29Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{main}
    kind: Pod
    name: migrate-bss7b
    namespace: hook-exits
    resourceVersion: "1729"
    uid: 0488f827-71d1-4fa5-81c0-2503f770f35f
  kind: Event
  lastTimestamp: "2026-12-31T12:54:29Z"
  message: 'Created container: main'
  metadata:
    creationTimestamp: "2026-12-31T12:54:29Z"
    name: migrate-bss7b.18f657d3f66619b7
    namespace: hook-exits
    resourceVersion: "1809"
    uid: 98d39e68-251a-4d29-82fc-dcebba1fb1d6
  reason: Created
  reportingComponent: kubelet
  reportingInstance: node
  source:
    component: kubelet
    host: node
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:29Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{main}
    kind: Pod
    name: migrate-bss7b
    namespace: hook-exits
    resourceVersion: "1729"
    uid: 0488f827-71d1-4fa5-81c0-2503f770f35f
  kind: Event
  lastTimestamp: "2026-12-31T12:54:29Z"
  message: Started container main
  metadata:
    creationTimestamp: "2026-12-31T12:54:29Z"
    name: migrate-bss7b.18f657d3fa08c615
    namespace: hook-exits
    resourceVersion: "1815"
    uid: a8528d95-bd48-4c50-bd22-a5baf68d1046
  reason: Started
  reportingComponent: kubelet
  reportingInstance: node
  source:
    component: kubelet
    host: node
  type: Normal
- action: Binding
  apiVersion: v1
  eventTime: "2026-12-31T12:54:34.133613Z"
  firstTimestamp: null
  involvedObject:
    apiVersion: v1
    kind: Pod
    name: migrate-qh9qd
    namespace: hook-exits
    resourceVersion: "1904"
    uid: 23cd9d0e-80f7-489b-8d9d-13ed2e37182d
  kind: Event
  lastTimestamp: null
  message: Successfully assigned hook-exits/migrate-qh9qd to node
  metadata:
    creationTimestamp: "2026-12-31T12:54:34Z"
    name: migrate-qh9qd.18f657d52487b88c
    namespace: hook-exits
    resourceVersion: "1908"
    uid: 5364e664-b6fe-46b2-9427-d41d4fad2db4
  reason: Scheduled
  reportingComponent: default-scheduler
  reportingInstance: default-scheduler-node
  source: {}
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:34Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{main}
    kind: Pod
    name: migrate-qh9qd
    namespace: hook-exits
    resourceVersion: "1906"
    uid: 23cd9d0e-80f7-489b-8d9d-13ed2e37182d
  kind: Event
  lastTimestamp: "2026-12-31T12:54:34Z"
  message: Container image "localhost/strata-e2e:1" already present on machine
  metadata:
    creationTimestamp: "2026-12-31T12:54:34Z"
    name: migrate-qh9qd.18f657d53b04df62
    namespace: hook-exits
    resourceVersion: "1910"
    uid: c8296447-e788-44a2-8078-db36b9cab508
  reason: Pulled
  reportingComponent: kubelet
  reportingInstance: node
  source:
    component: kubelet
    host: node
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:34Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{main}
    kind: Pod
    name: migrate-qh9qd
    namespace: hook-exits
    resourceVersion: "1906"
    uid: 23cd9d0e-80f7-489b-8d9d-13ed2e37182d
  kind: Event
  lastTimestamp: "2026-12-31T12:54:34Z"
  message: 'Created container: main'
  metadata:
    creationTimestamp: "2026-12-31T12:54:34Z"
    name: migrate-qh9qd.18f657d53b823bcd
    namespace: hook-exits
    resourceVersion: "1911"
    uid: ac7a8ac4-dcaa-4f79-9c7b-1fd29a808d32
  reason: Created
  reportingComponent: kubelet
  reportingInstance: node
  source:
    component: kubelet
    host: node
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:34Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{main}
    kind: Pod
    name: migrate-qh9qd
    namespace: hook-exits
    resourceVersion: "1906"
    uid: 23cd9d0e-80f7-489b-8d9d-13ed2e37182d
  kind: Event
  lastTimestamp: "2026-12-31T12:54:34Z"
  message: Started container main
  metadata:
    creationTimestamp: "2026-12-31T12:54:34Z"
    name: migrate-qh9qd.18f657d53d9c3245
    namespace: hook-exits
    resourceVersion: "1912"
    uid: 9edda4cd-269e-4fc5-87c5-9258b239ecdc
  reason: Started
  reportingComponent: kubelet
  reportingInstance: node
  source:
    component: kubelet
    host: node
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:28Z"
  involvedObject:
    apiVersion: batch/v1
    kind: Job
    name: migrate
    namespace: hook-exits
    resourceVersion: "1683"
    uid: 5217b58a-95a2-4bd2-9d44-3156b3a10306
  kind: Event
  lastTimestamp: "2026-12-31T12:54:28Z"
  message: 'Created pod: migrate-bss7b'
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    name: migrate.18f657d3d71119d6
    namespace: hook-exits
    resourceVersion: "1771"
    uid: d98c7ff6-5e4c-497e-b785-8fba9f3bb3d7
  reason: SuccessfulCreate
  reportingComponent: job-controller
  reportingInstance: ""
  source:
    component: job-controller
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:32Z"
  involvedObject:
    apiVersion: batch/v1
    kind: Job
    name: migrate
    namespace: hook-exits
    resourceVersion: "1881"
    uid: 5217b58a-95a2-4bd2-9d44-3156b3a10306
  kind: Event
  lastTimestamp: "2026-12-31T12:54:32Z"
  message: Job has reached the specified backoff limit
  metadata:
    creationTimestamp: "2026-12-31T12:54:32Z"
    name: migrate.18f657d4aa0c1a58
    namespace: hook-exits
    resourceVersion: "1884"
    uid: 5842c16f-15bc-4259-9342-e2f72d746699
  reason: BackoffLimitExceeded
  reportingComponent: job-controller
  reportingInstance: ""
  source:
    component: job-controller
  type: Warning
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:34Z"
  involvedObject:
    apiVersion: batch/v1
    kind: Job
    name: migrate
    namespace: hook-exits
    resourceVersion: "1903"
    uid: 75e970de-6638-4492-b7a1-ddec4c9c6ad1
  kind: Event
  lastTimestamp: "2026-12-31T12:54:34Z"
  message: 'Created pod: migrate-qh9qd'
  metadata:
    creationTimestamp: "2026-12-31T12:54:34Z"
    name: migrate.18f657d524140df6
    namespace: hook-exits
    resourceVersion: "1905"
    uid: 4781f843-68dc-43d5-a288-a57648206a2a
  reason: SuccessfulCreate
  reportingComponent: job-controller
  reportingInstance: ""
  source:
    component: job-controller
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:37Z"
  involvedObject:
    apiVersion: batch/v1
    kind: Job
    name: migrate
    namespace: hook-exits
    resourceVersion: "1942"
    uid: 75e970de-6638-4492-b7a1-ddec4c9c6ad1
  kind: Event
  lastTimestamp: "2026-12-31T12:54:37Z"
  message: Job has reached the specified backoff limit
  metadata:
    creationTimestamp: "2026-12-31T12:54:37Z"
    name: migrate.18f657d5d30c53d9
    namespace: hook-exits
    resourceVersion: "1945"
    uid: ed122c3a-14b8-4de8-9693-307daa0822fe
  reason: BackoffLimitExceeded
  reportingComponent: job-controller
  reportingInstance: ""
  source:
    component: job-controller
  type: Warning
kind: List
metadata:
  resourceVersion: ""

apiVersion: v1
items:
- apiVersion: batch/v1
  kind: Job
  metadata:
    annotations:
      meta.helm.sh/release-name: job-exits
      meta.helm.sh/release-namespace: job-exits
    creationTimestamp: "2026-12-31T12:54:28Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: web
    namespace: job-exits
    resourceVersion: "1880"
    uid: 71ce11ab-860e-4b20-a655-e938d235ef12
  spec:
    backoffLimit: 6
    completionMode: NonIndexed
    completions: 1
    manualSelector: false
    parallelism: 1
    podReplacementPolicy: TerminatingOrFailed
    selector:
      matchLabels:
        batch.kubernetes.io/controller-uid: 71ce11ab-860e-4b20-a655-e938d235ef12
    suspend: false
    template:
      metadata:
        labels:
          app: job-exits
          batch.kubernetes.io/controller-uid: 71ce11ab-860e-4b20-a655-e938d235ef12
          batch.kubernetes.io/job-name: web
          controller-uid: 71ce11ab-860e-4b20-a655-e938d235ef12
          job-name: web
          version: 1.0.0
      spec:
        containers:
        - command:
          - sh
          - -c
          - exit 3
          image: localhost/strata-e2e:1
          imagePullPolicy: IfNotPresent
          name: main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: FallbackToLogsOnError
        dnsPolicy: ClusterFirst
        restartPolicy: Never
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 1
  status:
    failed: 1
    ready: 0
    startTime: "2026-12-31T12:54:28Z"
    terminating: 0
    uncountedTerminatedPods: {}
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    generateName: web-
    generation: 1
    labels:
      app: job-exits
      batch.kubernetes.io/controller-uid: 71ce11ab-860e-4b20-a655-e938d235ef12
      batch.kubernetes.io/job-name: web
      controller-uid: 71ce11ab-860e-4b20-a655-e938d235ef12
      job-name: web
      version: 1.0.0
    name: web-ztdwz
    namespace: job-exits
    ownerReferences:
    - apiVersion: batch/v1
      blockOwnerDeletion: true
      controller: true
      kind: Job
      name: web
      uid: 71ce11ab-860e-4b20-a655-e938d235ef12
    resourceVersion: "1879"
    uid: 1198dfe3-cb9c-413a-9daf-112451d84369
  spec:
    containers:
    - command:
      - sh
      - -c
      - exit 3
      image: localhost/strata-e2e:1
      imagePullPolicy: IfNotPresent
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-xvt4k
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: node
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 1
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: kube-api-access-xvt4k
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-31T12:54:31Z"
      observedGeneration: 1
      status: "False"
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: "2026-12-31T12:54:28Z"
      observedGeneration: 1
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-31T12:54:28Z"
      observedGeneration: 1
      reason: PodFailed
      status: "False"
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: "2026-12-31T12:54:28Z"
      observedGeneration: 1
      reason: PodFailed
      status: "False"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-31T12:54:28Z"
      observedGeneration: 1
      status: "True"
      type: PodScheduled
    containerStatuses:
    - containerID: containerd://b1aad935b725c168acd08c65b70c5d38a8bf4d5bf1386eda0f8b46d0151cecd2
      image: localhost/strata-e2e:1
      imageID: sha256:371dc87ea4100b80cb8a0094ff690349d89bae1da1dc477ff246014c63e2c87e
      lastState: {}
      name: main
      ready: false
      resources: {}
      restartCount: 0
      started: false
      state:
        terminated:
          containerID: containerd://b1aad935b725c168acd08c65b70c5d38a8bf4d5bf1386eda0f8b46d0151cecd2
          exitCode: 3
          finishedAt: "2026-12-31T12:54:29Z"
          reason: Error
          startedAt: "2026-12-31T12:54:29Z"
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-xvt4k
        readOnly: true
        recursiveReadOnly: Disabled
    hostIP: 10.200.0.1
    hostIPs:
    - ip: 10.200.0.1
    observedGeneration: 1
    phase: Failed
    podIP: 10.244.0.18
    podIPs:
    - ip: 10.244.0.18
    qosClass: BestEffort
    startTime: "2026-12-31T12:54:28Z"
- action: Binding
  apiVersion: v1
  eventTime: "2026-12-31T12:54:28.552073Z"
  firstTimestamp: null
  involvedObject:
    apiVersion: v1
    kind: Pod
    name: web-ztdwz
    namespace: job-exits
    resourceVersion: "1710"
    uid: 1198dfe3-cb9c-413a-9daf-112451d84369
  kind: Event
  lastTimestamp: null
  message: Successfully assigned job-exits/web-ztdwz to node
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    name: web-ztdwz.18f657d3d7d834f4
    namespace: job-exits
    resourceVersion: "1732"
    uid: 951e2489-c759-4a01-a7b7-09cc28b70ba1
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
    name: web-ztdwz
    namespace: job-exits
    resourceVersion: "1724"
    uid: 1198dfe3-cb9c-413a-9daf-112451d84369
  kind: Event
  lastTimestamp: "2026-12-31T12:54:29Z"
  message: Container image "localhost/strata-e2e:1" already present on machine
  metadata:
    creationTimestamp: "2026-12-31T12:54:29Z"
    name: web-ztdwz.18f657d3f8740ac8
    namespace: job-exits
    resourceVersion: "1813"
    uid: d658bfde-3fd1-4b97-98dd-d10557aeaa61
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
    name: web-ztdwz
    namespace: job-exits
    resourceVersion: "1724"
    uid: 1198dfe3-cb9c-413a-9daf-112451d84369
  kind: Event
  lastTimestamp: "2026-12-31T12:54:29Z"
  message: 'Created container: main'
  metadata:
    creationTimestamp: "2026-12-31T12:54:29Z"
    name: web-ztdwz.18f657d3f90f3308
    namespace: job-exits
    resourceVersion: "1814"
    uid: c2735db1-dd2e-4566-bf82-094131d3d14b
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
    name: web-ztdwz
    namespace: job-exits
    resourceVersion: "1724"
    uid: 1198dfe3-cb9c-413a-9daf-112451d84369
  kind: Event
  lastTimestamp: "2026-12-31T12:54:29Z"
  message: Started container main
  metadata:
    creationTimestamp: "2026-12-31T12:54:29Z"
    name: web-ztdwz.18f657d3fc061827
    namespace: job-exits
    resourceVersion: "1816"
    uid: a0a1b99f-1502-4bbd-8431-49e111def16c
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
    name: web
    namespace: job-exits
    resourceVersion: "1695"
    uid: 71ce11ab-860e-4b20-a655-e938d235ef12
  kind: Event
  lastTimestamp: "2026-12-31T12:54:28Z"
  message: 'Created pod: web-ztdwz'
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    name: web.18f657d3d617ecf9
    namespace: job-exits
    resourceVersion: "1726"
    uid: 71bef2b6-134c-4f69-bc41-5c99cf587122
  reason: SuccessfulCreate
  reportingComponent: job-controller
  reportingInstance: ""
  source:
    component: job-controller
  type: Normal
kind: List
metadata:
  resourceVersion: ""

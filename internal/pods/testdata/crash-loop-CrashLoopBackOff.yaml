apiVersion: v1
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
      meta.helm.sh/release-name: crash-loop
      meta.helm.sh/release-namespace: crash-loop
    creationTimestamp: "2026-12-31T12:54:28Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: web
    namespace: crash-loop
    resourceVersion: "1762"
    uid: 22a133fc-3ae7-4a3c-b0f3-4261e3411e7a
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: crash-loop
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: crash-loop
          version: 1.0.0
      spec:
        containers:
        - command:
          - sh
          - -c
          - echo only in the log; exit 42
          image: localhost/strata-e2e:1
          imagePullPolicy: IfNotPresent
          name: main
          readinessProbe:
            exec:
              command:
              - "false"
            failureThreshold: 3
            periodSeconds: 10
            successThreshold: 1
            timeoutSeconds: 1
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: FallbackToLogsOnError
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 1
  status:
    conditions:
    - lastTransitionTime: "2026-12-31T12:54:28Z"
      lastUpdateTime: "2026-12-31T12:54:28Z"
      message: Deployment does not have minimum availability.
      reason: MinimumReplicasUnavailable
      status: "False"
      type: Available
    - lastTransitionTime: "2026-12-31T12:54:28Z"
      lastUpdateTime: "2026-12-31T12:54:28Z"
      message: ReplicaSet "web-7b77f79fc5" is progressing.
      reason: ReplicaSetUpdated
      status: "True"
      type: Progressing
    observedGeneration: 1
    replicas: 1
    unavailableReplicas: 1
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "1"
      deployment.kubernetes.io/max-replicas: "2"
      deployment.kubernetes.io/revision: "1"
      meta.helm.sh/release-name: crash-loop
      meta.helm.sh/release-namespace: crash-loop
    creationTimestamp: "2026-12-31T12:54:28Z"
    generation: 1
    labels:
      app: crash-loop
      pod-template-hash: 7b77f79fc5
      version: 1.0.0
    name: web-7b77f79fc5
    namespace: crash-loop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: web
      uid: 22a133fc-3ae7-4a3c-b0f3-4261e3411e7a
    resourceVersion: "1749"
    uid: 6480a5e6-3e0a-49ce-aa7e-71a201e19405
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: crash-loop
        pod-template-hash: 7b77f79fc5
    template:
      metadata:
        labels:
          app: crash-loop
          pod-template-hash: 7b77f79fc5
          version: 1.0.0
      spec:
        containers:
        - command:
          - sh
          - -c
          - echo only in the log; exit 42
          image: localhost/strata-e2e:1
          imagePullPolicy: IfNotPresent
          name: main
          readinessProbe:
            exec:
              command:
              - "false"
            failureThreshold: 3
            periodSeconds: 10
            successThreshold: 1
            timeoutSeconds: 1
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: FallbackToLogsOnError
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 1
  status:
    fullyLabeledReplicas: 1
    observedGeneration: 1
    replicas: 1
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    generateName: web-7b77f79fc5-
    generation: 1
    labels:
      app: crash-loop
      pod-template-hash: 7b77f79fc5
      version: 1.0.0
    name: web-7b77f79fc5-ndzlm
    namespace: crash-loop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-7b77f79fc5
      uid: 6480a5e6-3e0a-49ce-aa7e-71a201e19405
    resourceVersion: "1874"
    uid: 9ff59b02-4418-4551-a07e-d9dbde9d553a
  spec:
    containers:
    - command:
      - sh
      - -c
      - echo only in the log; exit 42
      image: localhost/strata-e2e:1
      imagePullPolicy: IfNotPresent
      name: main
      readinessProbe:
        exec:
          command:
          - "false"
        failureThreshold: 3
        periodSeconds: 10
        successThreshold: 1
        timeoutSeconds: 1
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-lmdj6
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: node
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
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
    - name: kube-api-access-lmdj6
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
      lastTransitionTime: "2026-12-31T12:54:30Z"
      observedGeneration: 1
      status: "True"
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: "2026-12-31T12:54:28Z"
      observedGeneration: 1
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-31T12:54:28Z"
      message: 'containers with unready status: [main]'
      observedGeneration: 1
      reason: ContainersNotReady
      status: "False"
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: "2026-12-31T12:54:28Z"
      message: 'containers with unready status: [main]'
      observedGeneration: 1
      reason: ContainersNotReady
      status: "False"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-31T12:54:28Z"
      observedGeneration: 1
      status: "True"
      type: PodScheduled
    containerStatuses:
    - containerID: containerd://ccb4c477d3198ac865068bbcdd25389462a593f61d9d52a78a505d21b9116acc
      image: localhost/strata-e2e:1
      imageID: sha256:371dc87ea4100b80cb8a0094ff690349d89bae1da1dc477ff246014c63e2c87e
      lastState:
        terminated:
          containerID: containerd://b8b84c80e722ac74f0e6c5e32f31d1459c6ef8d82ff18fce85ff3385f81f79d7
          exitCode: 42
          finishedAt: "2026-12-31T12:54:30Z"
          message: |
            only in the log
          reason: Error
          startedAt: "2026-12-31T12:54:30Z"
      name: main
      ready: false
      resources: {}
      restartCount: 1
      started: false
      state:
        terminated:
          containerID: containerd://ccb4c477d3198ac865068bbcdd25389462a593f61d9d52a78a505d21b9116acc
          exitCode: 42
          finishedAt: "2026-12-31T12:54:31Z"
          message: |
            only in the log
          reason: Error
          startedAt: "2026-12-31T12:54:31Z"
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-lmdj6
        readOnly: true
        recursiveReadOnly: Disabled
    hostIP: 10.200.0.1
    hostIPs:
    - ip: 10.200.0.1
    observedGeneration: 1
    phase: Running
    podIP: 10.244.0.21
    podIPs:
    - ip: 10.244.0.21
    qosClass: BestEffort
    startTime: "2026-12-31T12:54:28Z"
- action: Binding
  apiVersion: v1
  eventTime: "2026-12-31T12:54:28.457517Z"
  firstTimestamp: null
  involvedObject:
    apiVersion: v1
    kind: Pod
    name: web-7b77f79fc5-ndzlm
    namespace: crash-loop
    resourceVersion: "1682"
    uid: 9ff59b02-4418-4551-a07e-d9dbde9d553a
  kind: Event
  lastTimestamp: null
  message: Successfully assigned crash-loop/web-7b77f79fc5-ndzlm to node
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    name: web-7b77f79fc5-ndzlm.18f657d3d235655d
    namespace: crash-loop
    resourceVersion: "1694"
    uid: cb7f8716-fc94-4d1d-b333-159bc7476196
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
    kind: Pod
    name: web-7b77f79fc5-ndzlm
    namespace: crash-loop
    resourceVersion: "1684"
    uid: 9ff59b02-4418-4551-a07e-d9dbde9d553a
  kind: Event
  lastTimestamp: "2026-12-31T12:54:29Z"
  message: 'MountVolume.SetUp failed for volume "kube-api-access-lmdj6" : failed to
    sync configmap cache: timed out waiting for the condition'
  metadata:
    creationTimestamp: "2026-12-31T12:54:29Z"
    name: web-7b77f79fc5-ndzlm.18f657d417c536db
    namespace: crash-loop
    resourceVersion: "1822"
    uid: 7b091583-f2d2-4520-a2db-15e49b02896f
  reason: FailedMount
  reportingComponent: kubelet
  reportingInstance: node
  source:
    component: kubelet
    host: node
  type: Warning
- apiVersion: v1
  count: 2
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:30Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{main}
    kind: Pod
    name: web-7b77f79fc5-ndzlm
    namespace: crash-loop
    resourceVersion: "1684"
    uid: 9ff59b02-4418-4551-a07e-d9dbde9d553a
  kind: Event
  lastTimestamp: "2026-12-31T12:54:30Z"
  message: Container image "localhost/strata-e2e:1" already present on machine
  metadata:
    creationTimestamp: "2026-12-31T12:54:30Z"
    name: web-7b77f79fc5-ndzlm.18f657d44125d4ca
    namespace: crash-loop
    resourceVersion: "1849"
    uid: 7d5939b5-c6d1-41be-98a2-cc0582dbb22f
  reason: Pulled
  reportingComponent: kubelet
  reportingInstance: node
  source:
    component: kubelet
    host: node
  type: Normal
- apiVersion: v1
  count: 2
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:30Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{main}
    kind: Pod
    name: web-7b77f79fc5-ndzlm
    namespace: crash-loop
    resourceVersion: "1684"
    uid: 9ff59b02-4418-4551-a07e-d9dbde9d553a
  kind: Event
  lastTimestamp: "2026-12-31T12:54:30Z"
  message: 'Created container: main'
  metadata:
    creationTimestamp: "2026-12-31T12:54:30Z"
    name: web-7b77f79fc5-ndzlm.18f657d4419fb1e7
    namespace: crash-loop
    resourceVersion: "1851"
    uid: aebd71b1-0c22-4e24-9027-2eb3487a50d8
  reason: Created
  reportingComponent: kubelet
  reportingInstance: node
  source:
    component: kubelet
    host: node
  type: Normal
- apiVersion: v1
  count: 2
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:30Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{main}
    kind: Pod
    name: web-7b77f79fc5-ndzlm
    namespace: crash-loop
    resourceVersion: "1684"
    uid: 9ff59b02-4418-4551-a07e-d9dbde9d553a
  kind: Event
  lastTimestamp: "2026-12-31T12:54:31Z"
  message: Started container main
  metadata:
    creationTimestamp: "2026-12-31T12:54:30Z"
    name: web-7b77f79fc5-ndzlm.18f657d4445f4080
    namespace: crash-loop
    resourceVersion: "1862"
    uid: 3cd692a0-f8d9-402a-b21f-b3b0f4c1e743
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
  firstTimestamp: "2026-12-31T12:54:31Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{main}
    kind: Pod
    name: web-7b77f79fc5-ndzlm
    namespace: crash-loop
    resourceVersion: "1684"
    uid: 9ff59b02-4418-4551-a07e-d9dbde9d553a
  kind: Event
  lastTimestamp: "2026-12-31T12:54:31Z"
  message: Back-off restarting failed container main in pod web-7b77f79fc5-ndzlm_crash-loop(9ff59b02-4418-4551-a07e-d9dbde9d553a)
  metadata:
    creationTimestamp: "2026-12-31T12:54:31Z"
    name: web-7b77f79fc5-ndzlm.18f657d4a14c4e2e
    namespace: crash-loop
    resourceVersion: "1873"
    uid: 1145f5cc-2360-4782-9f13-3e0cd1b53331
  reason: BackOff
  reportingComponent: kubelet
  reportingInstance: node
  source:
    component: kubelet
    host: node
  type: Warning
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:28Z"
  involvedObject:
    apiVersion: apps/v1
    kind: ReplicaSet
    name: web-7b77f79fc5
    namespace: crash-loop
    resourceVersion: "1669"
    uid: 6480a5e6-3e0a-49ce-aa7e-71a201e19405
  kind: Event
  lastTimestamp: "2026-12-31T12:54:28Z"
  message: 'Created pod: web-7b77f79fc5-ndzlm'
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    name: web-7b77f79fc5.18f657d3d12f5515
    namespace: crash-loop
    resourceVersion: "1693"
    uid: 64da171c-d489-4ccc-a446-9cf4e78692d0
  reason: SuccessfulCreate
  reportingComponent: replicaset-controller
  reportingInstance: ""
  source:
    component: replicaset-controller
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:28Z"
  involvedObject:
    apiVersion: apps/v1
    kind: Deployment
    name: web
    namespace: crash-loop
    resourceVersion: "1663"
    uid: 22a133fc-3ae7-4a3c-b0f3-4261e3411e7a
  kind: Event
  lastTimestamp: "2026-12-31T12:54:28Z"
  message: Scaled up replica set web-7b77f79fc5 from 0 to 1
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    name: web.18f657d3ce8ed02e
    namespace: crash-loop
    resourceVersion: "1676"
    uid: 26bc124f-faea-45a5-82a9-799a3130c69c
  reason: ScalingReplicaSet
  reportingComponent: deployment-controller
  reportingInstance: ""
  source:
    component: deployment-controller
  type: Normal
kind: List
metadata:
  resourceVersion: ""

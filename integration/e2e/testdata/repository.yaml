# The chart repository. It runs on the node's network, so that it needs no CNI.
apiVersion: v1
kind: Pod
metadata: {name: repository, namespace: default}
spec:
  hostNetwork: true
  tolerations: [{operator: Exists}]
  terminationGracePeriodSeconds: 1
  containers:
    - name: main
      image: localhost/strata-e2e:1
      command: [httpd, -f, -p, "8879", -h, /charts]
      readinessProbe:
        httpGet: {path: /index.yaml, port: 8879}
        periodSeconds: 1
      volumeMounts: [{name: charts, mountPath: /charts}]
  volumes: [{name: charts, configMap: {name: repository}}]

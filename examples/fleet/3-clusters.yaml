# Whatever creates a cluster writes its Secret. With Cluster API, the labels can be on the Cluster instead.
apiVersion: v1
kind: Secret
metadata:
  name: staging-1-kubeconfig
  namespace: org-fleet
  labels: {provider: aws, env: staging, region: eu-west-1}
stringData:
  value: the cluster's kubeconfig
---
apiVersion: v1
kind: Secret
metadata:
  name: prod-1-kubeconfig
  namespace: org-fleet
  labels: {provider: aws, env: prod, region: eu-west-1}
stringData:
  value: the cluster's kubeconfig
---
apiVersion: v1
kind: Secret
metadata:
  name: prod-2-kubeconfig
  namespace: org-fleet
  labels: {provider: aws, env: prod, region: us-east-1}
stringData:
  value: the cluster's kubeconfig

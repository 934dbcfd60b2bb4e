apiVersion: v2
name: strata
description: Deploys Helm apps to Kubernetes clusters in layers
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
keywords: [helm, flux, ordering, bootstrap, fleet]

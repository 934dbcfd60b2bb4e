apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: shop, namespace: flux-system}
spec:
  interval: 10m
  url: oci://registry.example.com/charts/shop
  ref: {tag: 1.0.0}
  layerSelector: {operation: copy}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop, namespace: flux-system}
spec:
  interval: 10m
  chartRef: {kind: OCIRepository, name: shop}
  releaseName: shop
  targetNamespace: shop
  install: {createNamespace: true}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: cert-manager, namespace: flux-system}
spec:
  interval: 10m
  url: oci://registry.example.com/charts/cert-manager
  ref: {tag: 1.18.2}
  layerSelector: {operation: copy}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: cert-manager, namespace: flux-system}
spec:
  interval: 10m
  chartRef: {kind: OCIRepository, name: cert-manager}
  releaseName: cert-manager
  targetNamespace: cert-manager
  install: {createNamespace: true}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: cilium, namespace: flux-system}
spec:
  interval: 10m
  url: oci://registry.example.com/charts/cilium
  ref: {tag: 1.18.2}
  layerSelector: {operation: copy}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: cilium, namespace: flux-system}
spec:
  interval: 10m
  chartRef: {kind: OCIRepository, name: cilium}
  releaseName: cilium
  targetNamespace: kube-system
  install: {createNamespace: true}

# The Apps of Giant Swarm's public chart default-apps-aws 0.52.0, and what each depends on.
# Of the nested bundles' children, it lists the CRDs.
default-apps-aws: {catalog: cluster, bundle: true}
aws-pod-identity-webhook: {catalog: default, dependsOn: [cert-manager], parent: default-apps-aws}
capi-node-labeler: {catalog: default, parent: default-apps-aws}
cert-exporter: {catalog: default, dependsOn: [prometheus-operator-crd], parent: default-apps-aws}
cert-manager: {catalog: default, dependsOn: [prometheus-operator-crd], parent: default-apps-aws}
chart-operator-extensions: {catalog: default, dependsOn: [prometheus-operator-crd], parent: default-apps-aws}
cilium-servicemonitors: {catalog: default, dependsOn: [prometheus-operator-crd], parent: default-apps-aws}
cluster-autoscaler: {catalog: default, parent: default-apps-aws}
external-dns: {catalog: default, dependsOn: [prometheus-operator-crd], parent: default-apps-aws}
k8s-dns-node-cache: {catalog: default, parent: default-apps-aws}
metrics-server: {catalog: default, parent: default-apps-aws}
net-exporter: {catalog: default, dependsOn: [prometheus-operator-crd], parent: default-apps-aws}
node-exporter: {catalog: default, dependsOn: [prometheus-operator-crd], parent: default-apps-aws}
vertical-pod-autoscaler: {catalog: default, dependsOn: [prometheus-operator-crd], parent: default-apps-aws}
observability-bundle: {catalog: default, bundle: true, parent: default-apps-aws}
security-bundle: {catalog: giantswarm, dependsOn: [prometheus-operator-crd], bundle: true, parent: default-apps-aws}
teleport-kube-agent: {catalog: default, parent: default-apps-aws}
etcd-k8s-res-count-exporter: {catalog: default, parent: default-apps-aws}
prometheus-operator-crd: {catalog: default, parent: observability-bundle}
kyverno-crds: {catalog: giantswarm, parent: security-bundle}

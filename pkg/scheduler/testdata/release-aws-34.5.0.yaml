# The default apps of Giant Swarm's public AWS release 34.5.0, and what each depends on.
aws-ebs-csi-driver: {catalog: default, dependsOn: [cloud-provider-aws]}
aws-ebs-csi-driver-servicemonitors: {catalog: default, dependsOn: [prometheus-operator-crd]}
aws-nth-bundle: {catalog: default, bundle: true}
aws-pod-identity-webhook: {catalog: default, dependsOn: [cert-manager]}
cert-exporter: {catalog: default, dependsOn: [kyverno-crds]}
cert-manager: {catalog: default, dependsOn: [alloy-logs, prometheus-operator-crd]}
cert-manager-crossplane-resources: {catalog: cluster}
chart-operator-extensions: {catalog: default, dependsOn: [prometheus-operator-crd]}
cilium: {catalog: default}
cilium-crossplane-resources: {catalog: cluster}
cilium-servicemonitors: {catalog: default, dependsOn: [prometheus-operator-crd]}
cloud-provider-aws: {catalog: default, dependsOn: [vertical-pod-autoscaler-crd]}
cluster-autoscaler: {catalog: default, dependsOn: [kyverno-crds]}
coredns: {catalog: default, dependsOn: [cilium]}
coredns-extensions: {catalog: default, dependsOn: [vertical-pod-autoscaler-crd]}
etcd-defrag: {catalog: default, dependsOn: [kyverno-crds]}
etcd-k8s-res-count-exporter: {catalog: default, dependsOn: [kyverno-crds]}
external-dns: {catalog: default, dependsOn: [prometheus-operator-crd]}
irsa-servicemonitors: {catalog: default, dependsOn: [prometheus-operator-crd]}
k8s-audit-metrics: {catalog: default, dependsOn: [kyverno-crds]}
k8s-dns-node-cache: {catalog: default, dependsOn: [kyverno-crds]}
karpenter: {catalog: default}
karpenter-crossplane-resources: {catalog: default}
karpenter-taint-remover: {catalog: default}
metrics-server: {catalog: default, dependsOn: [kyverno-crds]}
net-exporter: {catalog: default, dependsOn: [prometheus-operator-crd]}
network-policies: {catalog: cluster, dependsOn: [cilium]}
node-exporter: {catalog: default, dependsOn: [kyverno-crds]}
node-problem-detector: {catalog: default}
observability-bundle: {catalog: default, dependsOn: [coredns], bundle: true}
observability-policies: {catalog: default, dependsOn: [kyverno-crds]}
priority-classes: {catalog: default}
prometheus-blackbox-exporter: {catalog: default, dependsOn: [prometheus-operator-crd]}
security-bundle: {catalog: giantswarm, dependsOn: [prometheus-operator-crd], bundle: true}
teleport-kube-agent: {catalog: default, dependsOn: [prometheus-operator-crd]}
vertical-pod-autoscaler: {catalog: default, dependsOn: [prometheus-operator-crd]}
vertical-pod-autoscaler-crd: {catalog: default}
alloy-events: {catalog: default, dependsOn: [prometheus-operator-crd], parent: observability-bundle}
alloy-logs: {catalog: default, dependsOn: [prometheus-operator-crd], parent: observability-bundle}
alloy-metrics: {catalog: default, dependsOn: [prometheus-operator-crd], parent: observability-bundle}
prometheus-operator-crd: {catalog: default, parent: observability-bundle}
kube-prometheus-stack: {catalog: default, dependsOn: [prometheus-operator-crd], parent: observability-bundle}
kyverno: {catalog: giantswarm, dependsOn: [kyverno-crds, prometheus-operator-crd, alloy-logs], parent: security-bundle}
kyverno-crds: {catalog: giantswarm, parent: security-bundle}
kyverno-policy-operator: {catalog: giantswarm, dependsOn: [kyverno-crds, alloy-logs], parent: security-bundle}
kyverno-policies: {catalog: giantswarm, dependsOn: [kyverno-crds], parent: security-bundle}

apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  webhook: {enabled: false}
  x509: {clientCAFile: /etc/kubernetes/pki/ca.crt}
authorization: {mode: AlwaysAllow}
resolvConf: ""
clusterDNS: [10.96.0.3]
clusterDomain: cluster.local
nodeStatusUpdateFrequency: 1s

# In a user namespace the kernel's settings, its log and lower OOM scores are out of reach.
featureGates: {KubeletInUserNamespace: true}
oomScoreAdj: 0
cgroupDriver: cgroupfs
failCgroupV1: false
volumePluginDir: /var/lib/volume-plugins

# The disk and the swap are the machine's, and images cannot be pulled again.
failSwapOn: false
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 10Mi}

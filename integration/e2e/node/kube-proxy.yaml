apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
clientConnection: {kubeconfig: /etc/kubernetes/super-admin.conf}
mode: iptables
# Without the module br_netfilter, replies between two Pods of one bridge would bypass the Service's address.
iptables: {masqueradeAll: true}
# Zeros leave the kernel's settings alone.
oomScoreAdj: 0
conntrack: {maxPerCore: 0, min: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}

replicas: 1
# How long the local cluster's simulator takes to mark the workload ready.
startup: 1s

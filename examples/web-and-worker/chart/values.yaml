image: registry.example.com/shop:1.0.0
args: []
# port, if set, adds a Service.
port: 0
cpu: 100m
autoscaling:
  minReplicas: 1
  maxReplicas: 3
  targetCPUUtilizationPercentage: 70

group: example.com
kind: Example
plural: examples
# How long the local cluster's simulator takes to complete the hook.
startup: 1s

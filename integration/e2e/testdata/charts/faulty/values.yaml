kind: Deployment
# These are merged into the workload's Pod and into its container.
pod: {}
container: {}
# If set, it is merged into the container of a pre-install hook, which is deleted as soon as it fails.
hook: {}
# If set, the hook restarts its container, and its Job deletes the Pod on giving up.
hookRestarts: 0

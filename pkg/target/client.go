// Package target holds the connections to target clusters, one per kubeconfig.
package target

// Client leads to one cluster, with one identity.
type Client struct{}

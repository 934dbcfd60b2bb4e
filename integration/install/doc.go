// Package install tests what Strata ships: the chart, the plain manifests, the binaries and the image.
//
// The real helm and kubectl install them into a real API server. No kubelet runs there, so the tests start
// each Deployment's container as a process, from its arguments and with a token of its service account.
package install

package kube

// The names of the Leases that the replicas of a component compete for. They lie in Strata's namespace.
const (
	SchedulerLease = "strata-scheduler"
	deployerLease  = "strata-deployer"
)

// DeployerLease returns the name of a shard's Lease. The shard is empty for the unlabelled Apps.
func DeployerLease(shard string) string {
	if shard == "" {
		return deployerLease
	}
	return deployerLease + "-" + shard
}

#!/usr/bin/env bash
# Runs a command on a one-node cluster with real Pods and no CNI. The cluster has namespaces and cgroups of its own,
# and no link to the machine's network. It ends with the command, or with this script, however that ends.
# Usage: run.sh COMMAND..., or run.sh --check to learn only whether this machine will do.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
hierarchies=(cpu cpuacct cpuset memory devices freezer blkio pids name=systemd)

refuse() {
	echo "Cannot start a node here: $1. Set E2E_KUBECONFIG to use a disposable cluster, such as kind." >&2
	exit 1
}

[[ $(uname) == Linux ]] || refuse "it needs Linux"
[[ $EUID == 0 ]] || refuse "it needs root"
unshare --map-root-user --net --mount --pid --cgroup --fork true || refuse "it may not make namespaces"

# The node's cgroups lie below the present ones, whose limits so hold for it too.
name=strata-node-$(</proc/sys/kernel/random/uuid)
declare -A cgroups # By the controllers of each hierarchy, since some systems mount cpu and cpuacct together.
for hierarchy in "${hierarchies[@]}"; do
	IFS=: read -r _ controllers path < <(grep -E "[:,]${hierarchy}[:,]" /proc/self/cgroup) ||
		refuse "it needs cgroup v1, with the hierarchy $hierarchy"
	parent=/sys/fs/cgroup/${controllers#name=}${path%/}
	[[ -w $parent ]] || refuse "it cannot write to $parent"
	cgroups[$controllers]=$parent/$name
done
[[ ${1:?give a command} != --check ]] || exit 0

clean_up() {
	local cgroup deadline=$((SECONDS + 30))
	for cgroup in "${cgroups[@]}"; do
		# A cgroup cannot be removed until its processes have ended. Their mounts end with them.
		while [[ -d $cgroup ]] && ((SECONDS < deadline)); do
			find "$cgroup" -name cgroup.procs -exec cat {} + | xargs -r kill -9
			find "$cgroup" -depth -type d -delete || sleep 0.1
		done 2>/dev/null
		[[ ! -d $cgroup ]] || { echo "Could not remove $cgroup" >&2 && return 1; }
	done
	rm -rf "$state"
}

# The clean-up waits for the end of a pipe that only this script holds open, so that it follows a SIGKILL too.
state=$(mktemp -d --tmpdir strata-node-XXXXXX)
exec {lifeline}> >(exec setsid bash -c "$(declare -p cgroups state && declare -f clean_up); read -r; clean_up")
cleaner=$!
trap 'exec {lifeline}>&-; wait "$cleaner" || exit' EXIT
trap 'exit 130' INT TERM HUP

for cgroup in "${cgroups[@]}"; do mkdir "$cgroup"; done
for file in cpuset.cpus cpuset.mems; do cat "${cgroups[cpuset]}/../$file" >"${cgroups[cpuset]}/$file"; done

# Only a process outside a user namespace can map a range of IDs into it.
mkfifo "$state/unshared" "$state/mapped"
(
	for cgroup in "${cgroups[@]}"; do echo "$BASHPID" >"$cgroup/cgroup.procs"; done
	exec unshare --user bash -c 'echo >"$0/unshared" && read -r <"$0/mapped" && exec "$@"' "$state" \
		unshare --net --mount --pid --uts --ipc --cgroup --fork --kill-child --mount-proc --propagation private \
		"$here/init.sh" "$state" "${!cgroups[*]}" "$@"
) <&0 {lifeline}>&- &
node=$!
read -r -t 30 <>"$state/unshared" || refuse "it could not enter its cgroups"
for map in uid_map gid_map; do echo "0 0 65536" >"/proc/$node/$map" || refuse "it cannot map 65536 user IDs"; done
echo >"$state/mapped"
wait "$node"

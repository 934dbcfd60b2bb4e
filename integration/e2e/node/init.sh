#!/usr/bin/env bash
# The first process in the namespaces that run.sh makes. It starts the cluster, and runs the command.
# Usage: init.sh FOLDER HIERARCHIES COMMAND...
set -euo pipefail

# Anywhere else, what follows would hide the machine's own folders and change its network.
[[ $$ == 1 ]] || { echo "init.sh is for run.sh to call." >&2 && exit 1; }

state=$1 hierarchies=$2 address=10.200.0.1
shift 2
here=$(cd "$(dirname "$0")" && pwd)
tools=$here/../../../bin/tools
debian=$(realpath "$tools/debian-node") busybox=$(realpath "$tools/debian-images/bin/busybox") kubernetes=$(realpath "$tools/kubernetes")
pki=/etc/kubernetes/pki

mount_folders() {
	local folder
	mkdir "$state/etc" "$state/work"
	mount -t overlay overlay -o "lowerdir=/etc,upperdir=$state/etc,workdir=$state/work" /etc
	for folder in /var/lib /var/log /opt /etc/cni /etc/containerd /etc/kubernetes; do
		mkdir -p "$state/private$folder" "$folder"
		mount --bind "$state/private$folder" "$folder"
	done
	mount -t tmpfs tmpfs /run
	for folder in "$here" "$debian"; do
		[[ -d $folder ]] || { echo "The node needs its own /var/lib, /var/log, /opt and /run, which hides $folder." >&2 && exit 1; }
	done

	# The kubelet would change the kernel's settings. Those of the network are the namespace's own.
	mount --bind /proc/sys /proc/sys
	mount --bind /proc/sys/net /proc/sys/net
	mount -o remount,bind,ro /proc/sys
	mount -t sysfs -o ro sysfs /sys
	mount -t tmpfs tmpfs /sys/fs/cgroup
	for folder in $hierarchies; do
		mkdir "/sys/fs/cgroup/${folder#name=}"
		mount -t cgroup -o "${folder/name=/none,name=}" cgroup "/sys/fs/cgroup/${folder#name=}"
	done
	mount --make-rshared /
}

# A bridge without ports leads nowhere. Services need a default route all the same.
make_network() {
	"$busybox" hostname node
	"$busybox" ip link set lo up
	"$busybox" ip link add node0 type bridge
	"$busybox" ip address add "$address/24" dev node0
	"$busybox" ip link set node0 up
	"$busybox" ip route add default dev node0
	echo 1 >/proc/sys/net/ipv4/ip_forward
}

# start PROGRAM ARGUMENT... runs a part of the cluster. Should it end, so does everything.
start() {
	(
		set +e
		PATH=/run/bin:$kubernetes:$debian/usr/bin:$debian/usr/sbin:$PATH LD_LIBRARY_PATH=$libraries XTABLES_LIBDIR=$libraries/xtables \
			"$@" &>"/var/log/${1##*/}.log"
		echo "$1 ended with $?:" && tail -n 20 "/var/log/${1##*/}.log" && kill 1
	) >&2 </dev/null &
}

# await WHAT COMMAND...
await() {
	local deadline=$((SECONDS + 120))
	until "${@:2}" &>/dev/null; do
		((SECONDS < deadline)) || { echo "Timed out waiting for $1." && tail -n 10 /var/log/*.log && exit 1; } >&2
		sleep 0.2
	done
}

start_control_plane() {
	"$kubernetes/kubeadm" init phase certs all --config "$here/kubeadm.yaml" >/dev/null
	"$kubernetes/kubeadm" init phase kubeconfig all --config "$here/kubeadm.yaml" >/dev/null
	start etcd --data-dir /run/etcd
	start kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$address" --service-cluster-ip-range 10.96.0.0/16 \
		--authorization-mode Node,RBAC --client-ca-file $pki/ca.crt --tls-cert-file $pki/apiserver.crt --tls-private-key-file $pki/apiserver.key \
		--service-account-issuer https://kubernetes.default.svc --service-account-key-file $pki/sa.pub --service-account-signing-key-file $pki/sa.key \
		--kubelet-preferred-address-types InternalIP \
		--kubelet-client-certificate $pki/apiserver-kubelet-client.crt --kubelet-client-key $pki/apiserver-kubelet-client.key
	await "the API server" "${kubectl[@]}" get --raw /readyz
	start kube-controller-manager --kubeconfig /etc/kubernetes/controller-manager.conf --leader-elect=false --secure-port 0 \
		--root-ca-file $pki/ca.crt --service-account-private-key-file $pki/sa.key --use-service-account-credentials \
		--flex-volume-plugin-dir /var/lib/volume-plugins --node-monitor-period 1s
	start kube-scheduler --kubeconfig /etc/kubernetes/scheduler.conf --leader-elect=false --secure-port 0
}

start_node() {
	mkdir -p /run/bin /run/empty
	for program in {iptables,ip6tables}{,-save,-restore}; do ln -s "$debian/usr/sbin/xtables-nft-multi" "/run/bin/$program"; done
	# The registry localhost, which has no image.
	start "$busybox" httpd -f -p 127.0.0.1:80 -h /run/empty
	start containerd --config "$here/containerd.toml"
	await containerd test -S /run/containerd/containerd.sock
	start kubelet --config "$here/kubelet.yaml" --kubeconfig /etc/kubernetes/kubelet.conf --node-ip "$address" --max-open-files "$(ulimit -Hn)"
	start kube-proxy --config "$here/kube-proxy.yaml"
	await "the node" "${kubectl[@]}" get node node
}

trap 'exit 1' TERM
libraries=$(echo "$debian"/usr/lib/*-linux-gnu*)
export E2E_KUBECONFIG=/etc/kubernetes/super-admin.conf E2E_LOAD="'$debian/usr/bin/ctr' --namespace k8s.io images import"
# A proxy of the machine's cannot be reached from here.
unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
kubectl=("$kubernetes/kubectl" --kubeconfig "$E2E_KUBECONFIG" --cache-dir /run/kubectl)
mount_folders
make_network
start_control_plane
start_node
echo "The node has started, in $SECONDS s."
mkdir "$state/tmp"
# It runs in the background so that the trap can end this script, but must not ignore Ctrl-C as such a command does.
env --default-signal=INT TMPDIR="$state/tmp" "$@" <&0 &
wait $!

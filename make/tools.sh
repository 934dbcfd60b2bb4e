#!/usr/bin/env bash
# Installs the programs that the tests and the demo need into the user's cache, and links them from bin/tools.
# Usage: make/tools.sh cluster|helm|kustomize|golangci-lint|apidiff|chromium|promtool|images|node...
set -euo pipefail

kubernetes=1.34.3
etcd=3.4.16
setup_envtest=v0.25.3
helm=4.2.0
kustomize=5.8.1
golangci_lint=2.12.2
coredns=1.8.4
apidiff=0.0.0-20261211212107-2c960c75c82f

links=$(cd "$(dirname "$0")/.." && pwd)/bin/tools
cache=${XDG_CACHE_HOME:-$HOME/.cache}/strata
mkdir -p "$links" "$cache"
kubernetes_folder=$cache/kubernetes-$kubernetes-etcd-$etcd
kubernetes_packages=("kubernetes-server=$kubernetes" "kubernetes-client=$kubernetes" "etcd=$etcd")

has() { command -v "$1" >/dev/null; }

# link FOLDER PROGRAM...
link() {
	local folder program
	folder=$(cd "$1" && pwd)
	for program in "${@:2}"; do
		if [[ ! -x $folder/$program ]]; then
			echo "$program is not in $folder" >&2
			exit 1
		fi
		ln -sf "$folder/$program" "$links/$program"
	done
}

# from_conda FOLDER PACKAGE... fails where there is no micromamba, or conda-forge has no build for the platform.
from_conda() {
	# The mark comes last, so that an interrupted install is repeated.
	[[ -e $1/.complete ]] && return
	has micromamba || return
	echo "Installing ${*:2} from conda-forge" >&2
	rm -rf "$1"
	micromamba create --yes --quiet --prefix "$1" --channel conda-forge "${@:2}" >&2 && touch "$1/.complete"
}

# tool PROGRAM VERSION CONDA_PACKAGE GO_PACKAGE, where CONDA_PACKAGE is empty if conda-forge has none.
tool() {
	local folder=$cache/$1-$2
	if [[ ! -e $folder/.complete ]] && ! { [[ -n $3 ]] && from_conda "$folder" "$3=$2"; }; then
		echo "Building $1 $2 from source" >&2
		GOBIN=$folder/bin go install "$4@v$2"
		touch "$folder/.complete"
	fi
	link "$folder/bin" "$1"
}

cluster() {
	local folder=$kubernetes_folder
	if [[ -n ${KUBEBUILDER_ASSETS:-} ]]; then
		folder=$KUBEBUILDER_ASSETS
	elif from_conda "$folder" "${kubernetes_packages[@]}"; then
		folder=$folder/bin
	else
		folder=$(go run "sigs.k8s.io/controller-runtime/tools/setup-envtest@$setup_envtest" \
			use "${kubernetes%.*}.x" --bin-dir "$cache/envtest" --print path)
	fi
	link "$folder" kube-apiserver etcd kubectl
}

# from_debian NAME PACKAGE... unpacks packages as bin/tools/NAME. Installing them would start their services.
from_debian() {
	local folder package
	folder=$cache/$1-$(cksum <<<"$*" | cut -d ' ' -f 1)
	if [[ ! -e $folder/.complete ]]; then
		if ! has apt-get; then
			echo "make e2e needs apt-get, to download ${*:2}." >&2
			exit 1
		fi
		echo "Unpacking ${*:2}" >&2
		rm -rf "$folder" && mkdir -p "$folder/apt/lists/partial"
		local apt=(apt-get -qq -o "Dir::State::lists=$folder/apt/lists" -o "Dir::Cache=$folder/apt" -o "APT::Sandbox::User=$(id -un)")
		"${apt[@]}" update
		(cd "$folder/apt" && "${apt[@]}" download "${@:2}")
		for package in "$folder"/apt/*.deb; do dpkg -x "$package" "$folder"; done
		rm -r "$folder/apt" && touch "$folder/.complete"
	fi
	ln -sfn "$folder" "$links/$1"
}

# What make e2e puts into its images.
images() {
	from_debian debian-images busybox-static containernetworking-plugins
	tool coredns "$coredns" coredns github.com/coredns/coredns
}

node() {
	if ! from_conda "$kubernetes_folder" "${kubernetes_packages[@]}"; then
		echo "make e2e needs micromamba, to install the kubelet from conda-forge. Or set E2E_KUBECONFIG." >&2
		exit 1
	fi
	ln -sfn "$kubernetes_folder/bin" "$links/kubernetes"
	from_debian debian-node containerd runc libseccomp2 iptables libip4tc2 libip6tc2 libxtables12 libmnl0 libnftnl11 libnfnetlink0 libnetfilter-conntrack3
}

# A browser is a system package, so it is installed only where that needs no password.
browser() {
	if has chromium || has chromium-browser || has google-chrome; then
		return
	elif [[ $EUID == 0 ]] && has apt-get; then
		echo "Installing chromium" >&2
		apt-get update -qq
		DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium >/dev/null
	else
		echo "Chromium is not on the PATH: the dashboard's browser tests need it." >&2
	fi
}

# conda-forge's prometheus lacks promtool. Debian's has it, unless the release has a package promtool.
promtool() {
	if [[ -n $(type -P promtool) ]]; then
		return
	elif has apt-get; then
		from_debian debian-promtool '?or(?exact-name(prometheus),?exact-name(promtool))'
		link "$links/debian-promtool/usr/bin" promtool
	else
		echo "promtool is not on the PATH: the tests of the alerts need it." >&2
	fi
}

for name in "$@"; do
	case $name in
	cluster | images | node | promtool) "$name" ;;
	helm) tool helm "$helm" kubernetes-helm helm.sh/helm/v4/cmd/helm ;;
	kustomize) tool kustomize "$kustomize" kustomize sigs.k8s.io/kustomize/kustomize/v5 ;;
	golangci-lint) tool golangci-lint "$golangci_lint" golangci-lint github.com/golangci/golangci-lint/v2/cmd/golangci-lint ;;
	apidiff) tool apidiff "$apidiff" "" golang.org/x/exp/cmd/apidiff ;;
	chromium) browser ;;
	*)
		echo "unknown tool $name" >&2
		exit 2
		;;
	esac
done

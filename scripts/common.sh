# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash
# Holds the package lists and functions that the scripts share, and sets $root to the checkout.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

build_tools=(build-essential lowdown meson ninja-build pkg-config)
build_libraries=(
	libdpdk-dev libjansson-dev libmicrohttpd-dev libsodium-dev libssl-dev libyaml-dev zlib1g-dev
)
# shellcheck disable=SC2034 # for the scripts that source this
build_packages=("${build_tools[@]}" "${build_libraries[@]}")
# igraph is under the GPL, and only pv-sim links it.
# shellcheck disable=SC2034
simulator_packages=(libigraph-dev)

# Each release of LLVM formats and lints a little differently. Debian 12 and 13 both have LLVM 19.
# shellcheck disable=SC2034
llvm=19
# shellcheck disable=SC2034
fuzz_packages=("clang-$llvm" "libclang-rt-$llvm-dev" "llvm-$llvm" libcmocka-dev)

say() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
	say "$@"
	exit 1
}

# quietly WHAT COMMAND...: shows the command's output only if it fails, and then ends the script.
quietly() {
	local log

	log=$("${@:2}" 2>&1) || {
		printf '%s\n' "$log" >&2
		die "$1 failed"
	}
}

# Installs those of the given Debian packages that are missing.
need_packages() {
	local package missing=() as_root=()

	if ! command -v dpkg-query >/dev/null; then
		say "this is not Debian, so install the likes of these yourself: $*"
		return
	fi
	for package; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
			missing+=("$package")
	done
	((${#missing[@]})) || return 0

	say "installing with apt-get: ${missing[*]}"
	if ((EUID != 0)); then
		command -v sudo >/dev/null || die "that needs root, and there is no sudo; install them as root"
		as_root=(sudo)
	fi
	"${as_root[@]}" apt-get update -qq >&2
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Unpacks Debian's Prometheus into build/prometheus. To install it would start a server, and enable
# that for every boot.
need_prometheus() (
	local folder=$root/build/prometheus packages=(prometheus) package as_root=()

	mkdir -p "$folder"
	cd "$folder" || exit
	exec 9>lock
	flock 9
	[[ ! -e unpacked ]] || exit 0
	say "unpacking Debian's prometheus in $folder"
	((EUID == 0)) || as_root=(sudo)
	if ! apt-get download -qq prometheus 2>/dev/null; then
		quietly "apt-get update" "${as_root[@]}" apt-get update
	fi
	# From Debian 13 on, promtool has a package of its own.
	[[ -z $(apt-cache search --names-only '^promtool$') ]] || packages+=(promtool)
	quietly "the download" apt-get download "${packages[@]}"
	for package in ./*.deb; do
		quietly "unpacking" dpkg-deb --extract "$package" .
		rm "$package"
	done
	touch unpacked
)

# build FOLDER [MESON-OPTION]...: builds the checkout there, and is quiet unless that fails.
# With $build_target set, it builds only the targets that this lists.
build() {
	local folder=$root/$1 setup=() targets

	shift
	if [[ -f $folder/build.ninja ]]; then
		say "building in $folder"
		setup=(--reconfigure)
	else
		say "building in $folder, which takes a few minutes the first time"
	fi
	quietly "the build" meson setup "${setup[@]}" "$@" "$folder" "$root"
	read -ra targets <<<"${build_target:-all}"
	quietly "the build" ninja -C "$folder" "${targets[@]}"
}

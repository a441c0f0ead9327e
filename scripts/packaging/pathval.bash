# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash
# Completion for pathval's programs. It asks them for their commands, options and protocols.

# Prints the words that may come next on the command line. Where a file name comes next it prints
# nothing, so that the shell completes the file name.
_pathval_words() {
	local program=$1 current=$2 previous=$3 command=()

	if [[ ${program##*/} == pvctl || ${program##*/} == pv-trafficgen ]]; then
		if ((COMP_CWORD == 1)); then
			"$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]\+\) .*/\1/p'
			echo --help --version
			return
		fi
		command=("${COMP_WORDS[1]}")
	fi
	case $previous in
	--protocol) "${program%"${program##*/}"}pvctl" protocols | sed -n 's/^\([a-z][^ ]*\).*/\1/p' ;;
	--role) echo source router destination setup ;;
	--payload) echo imix ;;
	--arrivals) echo poisson constant ;;
	--sizes) echo imix ;;
	--pace) echo capture none ;;
	--io) echo memory ring ;;
	--encapsulation) echo udp ip ethernet ;;
	*)
		[[ $current == -* ]] || return 0
		"$program" "${command[@]}" --help |
			sed -nE 's/^  (-., )?(--[a-z0-9-]+)(, (--[a-z0-9-]+))?.*/\2 \4/p'
		echo --help
		;;
	esac
}

_pathval() {
	mapfile -t COMPREPLY < <(compgen -W "$(_pathval_words "$@" 2>/dev/null | sort -u)" -- "$2")
}

complete -o default -F _pathval pvctl pv-source pv-router pv-destination pv-trafficgen pv-sim pv-replay

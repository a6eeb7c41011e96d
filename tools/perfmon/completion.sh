# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Bash completion for pfm. Commands, options, events and markers all come from
# pfm itself, so this file knows none of them.

# Offers those of the words in $2 that start with $1, each after the prefix $3.
_pfm_offer() {
	mapfile -t COMPREPLY < <(compgen -P "${3-}" -W "$2" -- "$1")
}

# Completes the last item of the comma-separated list $1 from the words in $2.
_pfm_offer_item() {
	local item=${1##*[,\{]}

	_pfm_offer "$item" "$2" "${1%"$item"}"
}

# Prints what the help in $1 calls the argument of the option $2, if it has one.
_pfm_argument() {
	local option="(^| )$2(, --[a-z-]+)?[ =]([A-Z]+)" line

	[[ $2 =~ ^--?[A-Za-z][a-z-]*$ ]] || return
	while IFS= read -r line; do
		if [[ $line =~ ^\ +- && $line =~ $option ]]; then
			echo "${BASH_REMATCH[3]}"
			return
		fi
	done <<<"$1"
}

# Whether an operand has come before the current word, given the help in $1.
_pfm_past_options() {
	local i

	for ((i = 2; i < COMP_CWORD; i++)); do
		case ${COMP_WORDS[i]} in
		--) continue ;;
		[=:]) ((i++)) ;;
		-*) [[ $(_pfm_argument "$1" "${COMP_WORDS[i]}") && ${COMP_WORDS[i + 1]} != = ]] &&
			((i++)) ;;
		*) return 0 ;;
		esac
	done
	return 1
}

_pfm() {
	local pfm=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} help

	COMPREPLY=()
	if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
		_pfm_offer "$word" "$("$pfm" help | awk '/^  [a-z]/ { print $1 }')"
		return
	fi
	help=$("$pfm" help "$command" 2>/dev/null)
	# The arguments of the monitored command are files, for all we know.
	[[ $command != list ]] && _pfm_past_options "$help" && return
	[[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}

	case $previous in
	-e | --event) _pfm_offer_item "$word" "$("$pfm" list --raw-dump 2>/dev/null)" ;;
	-M | --metrics)
		_pfm_offer_item "$word" "$("$pfm" list --raw-dump metric metricgroup 2>/dev/null)"
		;;
	--marker) _pfm_offer_item "$word" "$("$pfm" list --raw-dump markers 2>/dev/null)" ;;
	-p | --pid) _pfm_offer_item "$word" "$(cd /proc && echo [0-9]*)" ;;
	--call-graph) _pfm_offer "$word" "fp dwarf lbr" ;;
	-j | --branch-filter)
		_pfm_offer_item "$word" "any any_call any_ret call ind_call ind_jmp cond stack u k"
		;;
	-t | --tid) _pfm_offer_item "$word" "$(printf '%s\n' /proc/[0-9]*/task/* | cut -d/ -f5)" ;;
	*)
		if [[ $(_pfm_argument "$help" "$previous") ]]; then
			return
		elif [[ $word == -* ]]; then
			_pfm_offer "$word" \
				"$(grep '^ *-' <<<"$help" | grep -oE -- '--[a-z][a-z-]+')"
		elif [[ $command == list ]]; then
			_pfm_offer "$word" "sw hw cache pmu metric metricgroup tracepoint markers"
		elif [[ $help == *COMMAND* ]]; then
			mapfile -t COMPREPLY < <(compgen -c -- "$word")
		fi
		;;
	esac
}

complete -o default -F _pfm pfm

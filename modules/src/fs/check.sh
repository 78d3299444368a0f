# shellcheck shell=dash
# Testing preconditions. Each function prints the first path that differs, and returns 75.

check_failed() {
	printf %s "$1"
	return 75
}

# check_kinds [KIND PATH]...
check_kinds() {
	local word wanted='' kind
	for word; do
		if [ -z "$wanted" ]; then
			wanted=$word
			continue
		elif [ -L "$word" ]; then
			kind='link'
		elif [ ! -e "$word" ]; then
			kind=none
		elif [ -d "$word" ]; then
			kind=folder
		elif [ -f "$word" ]; then
			kind='file'
		else
			kind=special
		fi
		[ "$kind" = "$wanted" ] || check_failed "$word" || return
		wanted=
	done
}

# check_lines FORMAT LINES PATH...: LINES has what `stat` must print of each PATH, or without a
# FORMAT its digest. Only if they differ as a whole is each path tried by itself.
check_lines() {
	local format="$1" lines="$2" path found newline='
'
	shift 2
	[ $# = 1 ] || [ "$(check_probe "$format" "$@")" != "$lines" ] || return 0
	for path; do
		found=$(check_probe "$format" "$path")
		[ "${found%  -}" = "${lines%%"$newline"*}" ] || check_failed "$path" || return
		lines=${lines#*"$newline"}
	done
}

# check_probe FORMAT PATH...: only for a subshell, which it replaces to save a fork.
check_probe() {
	local format="$1"
	shift
	exec 2>/dev/null
	export TZ=UTC0
	[ -z "$format" ] || exec stat -c "$format" -- "$@"
	[ $# != 1 ] || exec sha256sum <"$1"
	sha256sum -- "$@" | cut -c -64
}

# check_prefix PATH SIZE DIGEST LINE...
check_prefix() {
	local path="$1" size="$2" line rest
	[ "$(head -c "$size" -- "$path" 2>/dev/null | sha256sum)" = "$3  -" ] || check_failed "$path" || return
	shift 3
	rest=$(tail -c "+$((size + 1))" -- "$path" 2>/dev/null)
	for line; do
		case $rest in *"$line"*) check_failed "$path" || return ;; esac
	done
}

# shellcheck shell=dash

functions_fail() {
	printf '%s\n' "$1" >&2
	return 1
}

# functions_need PROGRAM
functions_need() {
	command -v "$1" >/dev/null || functions_fail "the host has no $1"
}

# functions_with PROGRAM ARGUMENT...: runs a program that many hosts lack.
functions_with() {
	functions_need "$1" && "$@"
}

# functions_which NAME...: the path of the first that is a program. Unlike `command -v`, it passes
# over the shell's own functions and builtins.
functions_which() {
	local name folders file
	for name; do
		folders=$PATH:
		while [ -n "$folders" ]; do
			case $name in
			*/*) file=$name ;;
			*) file=${folders%%:*}/$name ;;
			esac
			if [ -f "$file" ] && [ -x "$file" ]; then
				printf '%s\n' "$file"
				return
			fi
			folders=${folders#*:}
		done
	done
	return 1
}

# The functions that take a PATH take an absolute one, last.

# functions_list PATH: the names in a folder, each followed by a NUL.
functions_list() {
	local entry
	{ [ -d "$1" ] && [ -r "$1" ]; } || functions_fail "$1 is not a folder that can be read" || return
	for entry in "$1"/.[!.]* "$1"/..?* "$1"/*; do
		if [ -e "$entry" ] || [ -L "$entry" ]; then printf '%s\0' "${entry##*/}"; fi
	done
}

# functions_readlink CANONICAL PATH
functions_readlink() {
	[ -L "$2" ] || functions_fail "$2 is not a link" || return
	readlink ${1:+-f} "$2"
}

# functions_stats FOLLOW PATH: a line for each detail, and then where the path leads.
functions_stats() {
	local follow="$1"
	[ -e "$2" ] || follow=
	[ -e "$2" ] || [ -L "$2" ] || functions_fail "there is nothing at $2" || return
	stat ${follow:+-L} -c '%f %i %u %g %s %X %Y %Z
%U
%G' "$2" || return
	if [ -n "$follow" ]; then readlink -f "$2"; else printf '%s\n' "$2"; fi
}

# functions_hash ALGORITHM PATH
functions_hash() {
	[ -f "$2" ] || functions_fail "$2 is not a file" || return
	"${1}sum" <"$2"
}

# functions_touch ATIME MTIME PATH: an empty time is now.
functions_touch() {
	touch "$3" && { [ -z "$1" ] || touch -a -d "@$1" "$3"; } && { [ -z "$2" ] || touch -m -d "@$2" "$3"; }
}

functions_users() {
	if command -v getent >/dev/null; then getent passwd; else cat /etc/passwd; fi | cut -d: -f1
}

# functions_uptime: the seconds since boot, the time, and the number of logins.
functions_uptime() {
	local seconds
	read -r seconds _ </proc/uptime
	printf '%s %s %s\n' "${seconds%.*}" "$(date +%s)" "$(who 2>/dev/null | wc -l)"
}

# functions_reboot WHEN
functions_reboot() {
	if command -v shutdown >/dev/null; then
		shutdown -r "$1"
	elif [ "$1" = now ]; then
		reboot
	else
		functions_fail 'a delay needs shutdown, which the host lacks'
	fi
}

# functions_tar COUNT WORD... SOURCE...: tar with COUNT words as they are, and then the
# sources with their wildcards expanded.
functions_tar() {
	local word match fixed="$1" IFS=
	shift
	for word; do
		shift
		if [ $((fixed -= 1)) -ge 0 ]; then
			set -- "$@" "$word"
			continue
		fi
		for match in $word; do
			case $match in -*) match=./$match ;; esac
			set -- "$@" "$match"
		done
	done
	tar "$@"
}

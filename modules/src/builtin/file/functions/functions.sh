# shellcheck shell=dash

file_fail() {
	printf '%s\n' "$1" >&2
	return 1
}

# The functions that take a PATH take an absolute one, last.

# file_list PATH: the names in a folder, each followed by a NUL.
file_list() {
	local entry
	{ [ -d "$1" ] && [ -r "$1" ]; } || file_fail "$1 is not a folder that can be read" || return
	for entry in "$1"/.[!.]* "$1"/..?* "$1"/*; do
		if [ -e "$entry" ] || [ -L "$entry" ]; then printf '%s\0' "${entry##*/}"; fi
	done
}

# file_readlink CANONICAL PATH
file_readlink() {
	[ -L "$2" ] || file_fail "$2 is not a link" || return
	readlink ${1:+-f} "$2"
}

# file_stats FOLLOW PATH: a line for each detail, and then where the path leads.
file_stats() {
	local follow="$1"
	[ -e "$2" ] || follow=
	[ -e "$2" ] || [ -L "$2" ] || file_fail "there is nothing at $2" || return
	stat ${follow:+-L} -c '%f %i %u %g %s %X %Y %Z
%U
%G' "$2" || return
	if [ -n "$follow" ]; then readlink -f "$2"; else printf '%s\n' "$2"; fi
}

# file_hash ALGORITHM PATH
file_hash() {
	[ -f "$2" ] || file_fail "$2 is not a file" || return
	"${1}sum" <"$2"
}

# file_touch ATIME MTIME PATH: an empty time is now.
file_touch() {
	touch "$3" && { [ -z "$1" ] || touch -a -d "@$1" "$3"; } && { [ -z "$2" ] || touch -m -d "@$2" "$3"; }
}

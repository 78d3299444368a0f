# shellcheck shell=dash

# accounts DATABASE [KEY...]: prints the entries of passwd, group or shadow with these names or ids.
# Without a key, all that can be listed.
accounts() {
	local database="$1" key
	shift
	# Status 2 only says that a key has no entry.
	{ getent -- "$database" "$@" 2>/dev/null || [ $? -eq 2 ]; } && return
	# musl's getent takes no options, and stops at the first key that it lacks.
	[ -e "/etc/$database" ] || return 0
	[ $# != 0 ] || cat "/etc/$database" || return
	for key; do
		accounts_find "$key" <"/etc/$database" || getent "$database" "$key" 2>/dev/null
	done
	[ -r "/etc/$database" ]
}

accounts_find() {
	local line id
	while IFS= read -r line || [ -n "$line" ]; do
		id=${line#*:*:}
		[ "${line%%:*}" = "$1" ] || [ "${id%%:*}" = "$1" ] || continue
		printf '%s\n' "$line"
		return
	done
	return 1
}

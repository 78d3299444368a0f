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

# accounts_entry_is DATABASE KEY LINE: an empty LINE is for a key without an entry.
accounts_entry_is() {
	accounts_is_local "$@" || [ "$(accounts "$1" "$2")" = "$3" ]
} 2>/dev/null

# Spares a process for an entry near the top of a file that the name service reads first.
accounts_is_local() {
	local line source='' left=200
	[ "${3%%:*}" = "$2" ] || return
	while read -r line source _; do
		[ "$line" != "$1:" ] || break
	done </etc/nsswitch.conf
	[ "$source" = files ] || return
	while IFS= read -r line && [ $((left -= 1)) -gt 0 ]; do
		[ "${line%%:*}" != "$2" ] || break
	done <"/etc/$1"
	[ "$line" = "$3" ]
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

# shellcheck shell=dash

# accounts DATABASE [KEY...]: prints at least the entries of passwd, group or shadow with these
# names or ids. Without a key, all that can be listed.
accounts() {
	local database="$1" key
	shift
	# Status 2 only says that a key has no entry.
	{ getent -- "$database" "$@" 2>/dev/null || [ $? -eq 2 ]; } && return
	# musl's getent takes no options, and stops at the first key that it lacks.
	[ ! -e "/etc/$database" ] || cat "/etc/$database" || return
	command -v getent >/dev/null || return 0
	for key; do
		grep -q "^$key:" "/etc/$database" || getent "$database" "$key"
	done 2>/dev/null
	return 0
}

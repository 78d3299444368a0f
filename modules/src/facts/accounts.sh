# shellcheck shell=dash

# accounts DATABASE [KEY...]: prints at least the entries of passwd, group or shadow with these
# names or ids. Without a key, all that can be listed.
accounts() {
	local database="$1"
	shift
	if command -v getent >/dev/null; then
		# Status 2 only says that a key has no entry.
		getent -- "$database" "$@" || [ $? -eq 2 ]
	elif [ -e "/etc/$database" ]; then
		cat "/etc/$database"
	fi
}

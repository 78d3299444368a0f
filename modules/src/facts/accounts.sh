# shellcheck shell=dash

# accounts DATABASE KEY...: prints at least the entries of passwd or group with these names or ids.
accounts() {
	local database="$1"
	shift
	if command -v getent >/dev/null; then
		# Status 2 only says that a key has no entry.
		getent -- "$database" "$@" || [ $? -eq 2 ]
	else
		cat "/etc/$database"
	fi
}

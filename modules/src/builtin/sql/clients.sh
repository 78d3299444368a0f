# shellcheck shell=dash
# Database clients, which read their SQL from stdin.

# client USER [NAME=VALUE]... -- PROGRAM [ARGUMENT]...
# The variables may hold a password, so they never become arguments. An empty USER is the login.
client() (
	user=$1
	shift
	while [ "$1" != -- ]; do
		export "${1?}"
		shift
	done
	shift
	# MariaDB is dropping the old name of its client.
	if [ "$1" = mysql ] && command -v mariadb >/dev/null; then
		shift
		set -- mariadb "$@"
	fi
	if ! command -v "$1" >/dev/null; then
		echo "the host has no $1 client" >&2
		exit 127
	fi
	cd / || exit
	[ -n "$user" ] || exec "$@"
	! command -v runuser >/dev/null || exec runuser -u "$user" -- "$@"
	# shellcheck disable=SC2016
	exec su -s /bin/sh -c 'exec "$@"' -- "$user" sh "$@"
)

# shellcheck shell=dash
# What the shadow tools do to a home, for hosts without them.

# make_home HOME UID:GID
make_home() {
	[ ! -e "$1" ] || return 0
	mkdir -p -- "$1" || return
	[ ! -d /etc/skel ] || cp -a -- /etc/skel/. "$1" || return
	chown -hR -- "$2" "$1" && chmod 755 -- "$1"
}

# move_home OLD NEW
move_home() {
	[ ! -e "$1" ] || mv -T -- "$1" "$2"
}

# renumber_home HOME OLD_UID NEW_UID
renumber_home() {
	[ ! -d "$1" ] || find "$1" -xdev -user "$2" -exec chown -h "$3" {} +
}

# remove_home HOME UID: a home such as / or /var is not the user's to take along.
remove_home() {
	[ -e "$1" ] || return 0
	if [ "$(stat -c %u -- "$1")" != "$2" ]; then
		echo "$1 belongs to another user, and was left" >&2
		return 1
	fi
	rm -rf -- "$1"
}

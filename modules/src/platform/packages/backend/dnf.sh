# shellcheck shell=sh
# Runs dnf, unless another process has dnf 5's lock: it would wait for that without a limit.
for lock in /usr/lib/sysimage/libdnf5/system-repo.lock /var/lib/dnf/system-repo.lock; do
	[ -e "$lock" ] || continue
	grep -q ":$(stat -c %i "$lock") " /proc/locks || continue
	for open in /proc/[0-9]*/fd/*; do
		# shellcheck disable=SC3013  # every sh in use has -ef
		[ "$open" -ef "$lock" ] || continue
		open=${open#/proc/}
		echo "$lock is already locked by process ${open%%/*}" >&2
		exit 1
	done
done
exec "$@"

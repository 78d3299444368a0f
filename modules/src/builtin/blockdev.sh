# shellcheck shell=dash

# device_holds DEVICE: prints its file system's type, or that of its partition table, or nothing.
device_holds() {
	local found word
	command -v blkid >/dev/null || { echo 'the host has no blkid' >&2 && return 1; }
	dd if="$1" of=/dev/null count=1 2>/dev/null || { echo "$1 cannot be read" >&2 && return 1; }
	# 2 means that there is no signature. BusyBox ignores the options.
	found=$(blkid -p -o export "$1") || [ $? = 2 ] || { echo "blkid cannot tell what $1 holds" >&2 && return 1; }
	for word in TYPE PTTYPE; do
		printf '%s\n' "$found" | tr ' ' '\n' | tr -d '"' | sed -n "s/^$word=//p" | grep . && return
	done
	return 0
}

# format_device DEVICE OLD TYPE OPTION...: unless it no longer holds OLD.
format_device() {
	local device="$1" old="$2" type="$3" now
	shift 3
	now=$(device_holds "$device") || return
	[ "$now" = "$old" ] || { echo "$device now holds $now, and was left as it is" >&2 && return 1; }
	"mkfs.$type" "$@" "$device" && sync
}

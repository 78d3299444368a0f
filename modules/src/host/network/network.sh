# shellcheck shell=dash

# network_resolve [NAME]: prints "ADDRESS CANONICAL-NAME" lines for NAME, by default the host's own.
network_resolve() {
	local name="${1-}" address kind canonical aliases
	[ $# -gt 0 ] || read -r name </proc/sys/kernel/hostname
	if command -v getent >/dev/null; then
		case $name in -*) return 0 ;; esac
		getent ahosts "$name" | while read -r address kind canonical; do
			[ "$kind" != STREAM ] || printf '%s %s\n' "$address" "$canonical"
		done
	else
		while read -r address canonical aliases; do
			case "$address $canonical ${aliases%%#*} " in
			'#'*) ;;
			*" $name "*) printf '%s %s\n' "$address" "$canonical" ;;
			esac
		done </etc/hosts
	fi
	return 0
} 2>/dev/null

# Like `ip address`. Without that program, only the names and hardware addresses are known.
network_interfaces() {
	local device flags address
	if command -v ip >/dev/null; then
		ip address show
		return
	fi
	for device in /sys/class/net/*; do
		{ read -r flags <"$device/flags" && read -r address <"$device/address"; } 2>/dev/null || continue
		if [ $((flags & 1)) = 1 ]; then flags=UP; else flags=DOWN; fi
		printf '0: %s: <%s>\n    link/ether %s\n' "${device##*/}" "$flags" "$address"
	done
}

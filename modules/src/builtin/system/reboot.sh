# shellcheck shell=dash

# reboot_host WHEN
reboot_host() {
	if command -v shutdown >/dev/null; then
		shutdown -r "$1"
	elif [ "$1" = now ]; then
		reboot
	else
		echo 'a delay needs shutdown, which the host lacks' >&2
		return 1
	fi
}

# shellcheck shell=dash
# Orders for systemd that need no second request to be checked.

service_reload_units() {
	systemctl --no-ask-password daemon-reload
}

# service_order VERB UNIT: fails with 99 if the order was taken, and the unit is not as it says.
service_order() {
	local question=is-active link
	systemctl --no-ask-password "$1" -- "$2" >&2 || return
	if [ "$1" = enable ]; then
		question=is-enabled
		for link in /etc/systemd/system/*.wants/"$2"; do
			[ ! -f "$link" ] || return 0
		done
	fi
	case $1:$(systemctl "$question" -- "$2" 2>/dev/null) in
	enable:enabled | stop:inactive | stop:failed | *start:active | *reload:active) ;;
	*) return 99 ;;
	esac
}

# service_journal UNIT
service_journal() {
	journalctl --quiet --no-pager --output=cat --lines=10 --unit="$1" 2>/dev/null | cut -c -300
}

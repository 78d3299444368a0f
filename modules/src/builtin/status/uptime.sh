# shellcheck shell=dash

# read_uptime: the seconds since boot, the time, and the number of logins.
read_uptime() {
	local seconds
	read -r seconds _ </proc/uptime
	printf '%s %s %s\n' "${seconds%.*}" "$(date +%s)" "$(who 2>/dev/null | wc -l)"
}

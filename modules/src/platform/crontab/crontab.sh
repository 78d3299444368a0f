# shellcheck shell=dash

# list_crontab [-u USER]: the table alone, or else the complaint alone.
list_crontab() {
	local complaint status
	{ complaint=$(crontab "$@" -l 2>&1 >&3); } 3>&1 && return
	status=$?
	printf '%s\n' "$complaint"
	return "$status"
}

# install_crontab DIGEST [-u USER]: the input replaces the table, if that still has this digest.
# The status 75 has the change planned again.
install_crontab() {
	local digest="$1"
	shift
	case $(crontab "$@" -l </dev/null 2>/dev/null | sha256sum) in
	"$digest "*) crontab "$@" - ;;
	*) return 75 ;;
	esac
}

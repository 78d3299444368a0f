# shellcheck shell=dash

# list_crontab [-u USER]: the table alone, or else the complaint alone.
list_crontab() {
	crontab "$@" -l 2>/dev/null || crontab "$@" -l >/dev/null
}

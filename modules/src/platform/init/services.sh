# shellcheck shell=dash

# Sets $manager. systemd counts only when it has booted: otherwise it would start nothing.
service_manager() {
	if [ -d /run/systemd/system ]; then
		manager=systemd
	elif [ -f /run/openrc/softlevel ] || { [ -d /etc/runlevels ] && [ ! -d /etc/rc2.d ]; }; then
		manager=openrc
	else
		manager=sysv
	fi
}

# service_query NAME UNIT [NAME UNIT]...: prints the manager, then what it knows of each service.
service_query() {
	local manager level=''
	service_manager
	echo "$manager"
	if [ "$manager" = systemd ]; then
		service_query_units "$@"
		return
	fi
	while [ $# -gt 0 ]; do
		if service_has_script "$1"; then
			printf 'script'
			service_script "$1" status >/dev/null 2>&1
			case $manager:$? in
			*:0) printf ' running' ;;
			# Stopping, starting, and started but waiting for something such as a link.
			openrc:4 | openrc:8 | openrc:16) printf ' busy' ;;
			esac
			! service_starts_at_boot "$1" || printf ' enabled'
		fi
		echo
		shift 2
	done
}

service_has_script() {
	case $1 in */*) return 1 ;; esac
	[ -f "/etc/init.d/$1" ] && [ -x "/etc/init.d/$1" ]
}

service_any_exists() {
	local path
	for path; do
		[ ! -L "$path" ] && [ ! -e "$path" ] || return 0
	done
	return 1
}

service_starts_at_boot() {
	if [ "$manager" = openrc ]; then
		service_any_exists /etc/runlevels/*/"$1"
		return
	fi
	service_is_alike_in_all_levels "$1" || if [ -z "$level" ]; then
		level=$(runlevel 2>/dev/null)
		case $level in *' '[2-5]) level=${level#* } ;; *) level=2345 ;; esac
	fi
	service_any_exists /etc/rc[S"${level:-2345}"].d/S[0-9][0-9]"$1" /etc/rc.d/rc["${level:-2345}"].d/S[0-9][0-9]"$1"
}

# Then there is no need to ask for the runlevel, which is slow.
service_is_alike_in_all_levels() {
	local number found=''
	for number in 2 3 4 5; do
		! service_any_exists /etc/rc$number.d/S[0-9][0-9]"$1" /etc/rc.d/rc$number.d/S[0-9][0-9]"$1" || found=$found$number
	done
	[ "${found:-2345}" = 2345 ]
}

# Three sections, ended by `--`: links and scripts, the manager's view, and the unit files.
# The last is read from disk, as the manager misses links that were made behind its back.
service_query_units() {
	local units='' ids='' shown line
	while [ $# -gt 0 ]; do
		if service_has_script "${2%.service}"; then
			printf 'script'
			! service_starts_at_boot "${2%.service}" || printf ' enabled'
		fi
		! service_any_exists /etc/systemd/system/*.wants/"$2" /etc/systemd/system/*.requires/"$2" ||
			printf ' wanted'
		! service_any_exists /run/systemd/system/*.wants/"$2" /run/systemd/system/*.requires/"$2" ||
			printf ' runtime'
		echo
		units="$units $2"
		shift 2
	done
	echo --
	# The two questions are slow, so they are asked side by side. Only an alias takes a third.
	# shellcheck disable=SC2086  # a unit's name holds no blank and no wildcard
	service_list_files $units | {
		shown=$(systemctl show \
			--property=Id,LoadState,ActiveState,SubState,Job,WantedBy,RequiredBy,NeedDaemonReload -- $units) || exit
		printf '%s\n--\n' "$shown"
		for line in $shown; do
			case $line in Id=*) ids="$ids ${line#Id=}" ;; esac
		done
		if [ "$ids" = "$units" ]; then service_print_files; else service_list_files $ids | service_print_files; fi
	}
}

# service_list_files UNIT...: ends with `--` if it has worked.
service_list_files() {
	local unit
	for unit; do
		# The stand-in for a template.
		case $unit in *@push.*) set -- "$@" "${unit%@*}@.${unit##*.}" ;; esac
	done
	# Status 1 only says that none has a file.
	systemctl list-unit-files --no-legend --no-pager --full -- "$@" 2>&1 || [ $? -eq 1 ] || return
	echo --
}

service_print_files() {
	local unit state rest
	while read -r unit state rest; do
		case $unit in
		--) return 0 ;;
		*.*) rest='' ;;
		esac
		printf '%s %s%s' "$unit" "$state" "${rest:+ $rest}"
		[ "$state" != indirect ] || service_indirect_states "$unit" </dev/null
		echo
	done
	return 1
}

# Prints what `is-enabled` says of each unit that the indirect unit $1 enables through `Also=`.
# Prints `alias` for one that is indirect because of a link under another name, or an instance.
service_indirect_states() {
	local seen=" $1 " also unit state
	while [ $# -gt 0 ]; do
		also=$(systemctl cat -- "$1" 2>/dev/null | sed -nE '
			s/^[[:space:]]*Also[[:space:]]*=//p
			s/^[[:space:]]*(WantedBy|RequiredBy|UpheldBy|Alias)[[:space:]]*=.*[^[:space:]].*/=/p')
		shift
		for unit in ${also:-=}; do
			case $seen in *" $unit "*) continue ;; esac
			seen="$seen$unit " state=alias
			[ "$unit" = = ] || state=$(systemctl is-enabled -- "$unit" 2>/dev/null)
			case $state in
			indirect) set -- "$@" "$unit" ;;
			'' | not-found) ;;
			*) printf ' %s' "$state" ;;
			esac
		done
	done
}

# `disable` alone leaves the links that last until the next boot.
service_disable_unit() {
	systemctl --no-ask-password disable -- "$1" || return
	case $(systemctl is-enabled -- "$1" 2>/dev/null) in
	enabled-runtime | indirect) systemctl --no-ask-password disable --runtime -- "$1" ;;
	esac
}

# service_script NAME VERB, in as bare an environment as at boot.
service_script() (
	cd / || exit
	if [ "$manager" = openrc ]; then
		exec rc-service -- "$1" "$2"
	fi
	exec env -i PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin ${LANG:+"LANG=$LANG"} \
		"/etc/init.d/$1" "$2"
)

# service_drive MANAGER NAME VERB, for a service that has an init script.
service_drive() {
	local manager="$1"
	case $manager:$3 in
	sysv:enable) service_register "$2" enable on ;;
	sysv:disable) service_register "$2" disable off ;;
	openrc:enable) rc-update -- add "$2" default ;;
	openrc:disable) service_leave_runlevels "$2" ;;
	openrc:force-reload) service_script "$2" reload || service_script "$2" restart ;;
	openrc:start)
		# OpenRC takes a service that has crashed (status 32) for started.
		service_script "$2" status >/dev/null 2>&1
		[ $? -ne 32 ] || service_script "$2" zap
		service_script "$2" start
		;;
	*) service_script "$2" "$3" ;;
	esac
}

# `rc-update --all` would fail for each runlevel that the service is not in.
service_leave_runlevels() {
	local link
	for link in /etc/runlevels/*/"$1"; do
		service_any_exists "$link" || continue
		link=${link%/*}
		rc-update -- delete "$1" "${link##*/}" || return
	done
}

service_register() {
	if command -v update-rc.d >/dev/null; then
		update-rc.d "$1" defaults && update-rc.d "$1" "$2"
	elif command -v chkconfig >/dev/null; then
		chkconfig --add "$1" && chkconfig "$1" "$3"
	else
		echo 'the host has neither update-rc.d nor chkconfig' >&2
		return 1
	fi
}

# Prints the name of every service.
service_names() {
	local manager path
	service_manager
	[ "$manager" != systemd ] || systemctl list-unit-files --no-legend --no-pager --full || return
	for path in /etc/init.d/*; do
		! service_has_script "${path##*/}" || printf '%s\n' "${path##*/}"
	done
}

# Prints every command line. A process may end meanwhile, which is no fault.
service_processes() {
	head -c 4096 /proc/[0-9]*/cmdline 2>/dev/null || :
}

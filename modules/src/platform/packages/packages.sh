# shellcheck shell=dash

# Sets $manager. The distribution decides, since one may carry another's tools.
package_manager() {
	local line family=' '
	if [ -r /etc/os-release ]; then
		while IFS= read -r line; do
			case $line in ID=* | ID_LIKE=*) family="$family${line#*=} " ;; esac
		done </etc/os-release
	fi
	case $family in
	*debian* | *ubuntu*) set -- apt-get ;;
	*suse* | *sles*) set -- zypper ;;
	*rhel* | *fedora* | *centos*) set -- dnf yum ;;
	*[\ \"]arch[\ \"]*) set -- pacman ;;
	*alpine*) set -- apk ;;
	esac
	for manager in "$@" apt-get dnf yum zypper pacman apk none; do
		! command -v "$manager" >/dev/null || break
	done
	manager=${manager%-get}
}

# package_query [NAME...]: prints the manager, then at least these packages; without names, all.
package_query() {
	local manager
	package_manager
	echo "$manager"
	case $manager in
	apt) package_query_dpkg "$@" ;;
	dnf | yum | zypper) package_query_rpm "$@" ;;
	pacman) pacman --query || [ $? -eq 1 ] ;;
	apk) grep '^[PV]:' /lib/apk/db/installed || [ $? -eq 1 ] ;;
	esac
}

# Scanning the status file takes a tenth of the time that dpkg-query does. But while dpkg runs,
# and after it was killed, the file is behind the journal in updates/, which only dpkg can read.
package_query_dpkg() {
	local entry status=/var/lib/dpkg/status
	for entry in /var/lib/dpkg/updates/[0-9]*; do
		[ -e "$entry" ] || [ ! -r "$status" ] || break
		dpkg-query --show --showformat='Package: ${Package}\nStatus: ${Status}\nArchitecture: ${Architecture}\nVersion: ${Version}\n'
		return
	done
	if [ $# -eq 0 ]; then
		grep -E '^(Package|Status|Architecture|Version): ' "$status"
	else
		# dpkg writes fields in a fixed order, with Version among the first fifteen.
		# Its own entry tells the native architecture.
		local patterns='Package: dpkg'
		for entry; do
			patterns="$patterns
Package: ${entry%%:*}"
		done
		grep -a -x -F -A 15 -e "$patterns" "$status"
	fi || [ $? -eq 1 ]
}

package_query_rpm() {
	local list line
	uname -m
	for list in /etc/dnf/plugins/versionlock.list /etc/yum/pluginconf.d/versionlock.list \
		/etc/dnf/versionlock.toml /etc/zypp/locks; do
		[ -r "$list" ] || continue
		while IFS= read -r line || [ -n "$line" ]; do printf 'lock\t%s\n' "$line"; done <"$list"
	done
	if [ $# -eq 0 ]; then set -- --all; else set -- -- "$@"; fi
	# Its status is the number of packages that are not there, so faults are told by their text.
	rpm --query --queryformat 'package\t%{NAME}\t%{ARCH}\t%|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}\n' "$@"
	command -v rpm >/dev/null
}

# Prints something that changes whenever a repository or its keys do.
package_repositories_stamp() {
	stat -L -c '%n %i %s %y' /etc/apt/sources.list /etc/apt/sources.list.d/* /etc/apt/trusted.gpg \
		/etc/apt/trusted.gpg.d/* /etc/apt/keyrings/* /etc/yum.repos.d/* /etc/zypp/repos.d/* \
		/etc/pacman.conf /etc/pacman.d/*list /etc/apk/repositories /etc/apk/keys/* 2>/dev/null || :
}

# package_borrow_apt_lists COMMAND...: runs an apt command on a refreshed copy of the lists.
package_borrow_apt_lists() (
	folder=$(mktemp -d) || exit
	trap 'rm -rf "$folder"' EXIT
	chmod 755 "$folder"
	mkdir -p "$folder/lists/partial"
	cp -p /var/lib/apt/lists/*_* "$folder/lists" 2>/dev/null
	printf '%s;\n' "Dir::State::Lists \"$folder/lists\"" "Dir::Cache \"$folder\"" \
		'#clear APT::Update::Pre-Invoke' '#clear APT::Update::Post-Invoke' \
		'#clear APT::Update::Post-Invoke-Success' >"$folder/config"
	apt-get --config-file "$folder/config" --quiet update >&2
	program=$1
	shift
	"$program" --config-file "$folder/config" "$@"
)

# package_lists_are_younger SECONDS: about apt's lists.
package_lists_are_younger() {
	local changed
	changed=$(stat -c %Y /var/lib/apt/lists) && [ $(($(date +%s) - changed)) -lt "$1" ]
}

# package_is NAME VERSION: whether dpkg has just that version, or without one nothing of the package.
package_is() {
	case $2:$(dpkg-query --show --showformat='${Status} ${Version}' -- "$1" 2>/dev/null) in
	: | ':unknown ok not-installed ' | "$2:install ok installed $2") ;;
	*) return 1 ;;
	esac
}

# package_install_checked 'NAME=VERSION...' COMMAND...: runs apt, and prints what dpkg had of each
# package that has changed, a line `--`, and what it has now. Fails unless each NAME is installed,
# in its VERSION if that is not empty.
package_install_checked() {
	local wanted="$1" before after status
	shift
	before=$(package_lines) || return
	"$@" >&2
	status=$?
	after=$(package_lines) || return
	package_lines_missing "$before" "$after"
	echo --
	package_lines_missing "$after" "$before"
	[ "$status" = 0 ] || return "$status"
	for wanted in $wanted; do
		case $(dpkg-query --show --showformat='${Status} ${Version}' -- "${wanted%%=*}" 2>/dev/null) in
		"install ok installed ${wanted#*=}") ;;
		'install ok installed '*) [ -z "${wanted#*=}" ] || return 99 ;;
		*) return 99 ;;
		esac
	done
}

package_lines() {
	dpkg-query --show --showformat='Package: ${Package}\tStatus: ${Status}\tArchitecture: ${Architecture}\tVersion: ${Version}\n'
}

# package_lines_missing LINES OTHERS: also dpkg's own line, which tells the native architecture.
package_lines_missing() {
	printf '%s\n--\n%s\n' "$2" "$1" |
		awk '$0 == "--" { on = 1; next } !on { seen[$0] } on && (!($0 in seen) || $2 == "dpkg")'
}

# Prints something that changes whenever apt's choice of versions may.
package_lists_stamp() {
	stat -L -c '%n %i %s %y' /var/lib/apt/lists/*_Packages* /etc/apt/preferences /etc/apt/preferences.d/* \
		/etc/apt/apt.conf /etc/apt/apt.conf.d/* 2>/dev/null || :
}

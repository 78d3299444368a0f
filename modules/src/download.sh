# shellcheck shell=dash
# Downloading with what the host has. Only a whole download gets its name.

# download PATH URL VERIFY STRICT: 127 if the host has nothing to do it with.
# VERIFY is set to check certificates. STRICT is set if BusyBox's wget will not do: it checks
# none, and takes the URL only as an argument.
download() {
	if command -v curl >/dev/null; then
		keep "$1" with_curl "$2" "$3"
	elif wget --version >/dev/null 2>&1; then
		keep "$1" with_wget "$2" "$3"
	elif [ -z "$4" ] && command -v wget >/dev/null; then
		# Some builds crash when given a timeout.
		keep "$1" wget -q -O - -- "$2"
	else
		return 127
	fi
}

with_curl() {
	local insecure=--insecure
	[ -z "$2" ] || insecure=
	printf 'url = "%s"\n' "$1" |
		curl -fsSL --globoff --connect-timeout 60 --speed-time 60 ${insecure:+"$insecure"} -K -
}

with_wget() {
	local insecure=--no-check-certificate
	[ -z "$2" ] || insecure=
	printf '%s\n' "$1" | wget -nv -T 60 -t 1 ${insecure:+"$insecure"} -O - -i -
}

# receive PATH SIZE: takes what the controller has downloaded.
receive() {
	keep "$1" cat && [ "$(stat -c %s -- "$1")" = "$2" ] && return
	rm -f -- "$1"
	return 1
}

# keep PATH WRITER...
keep() (
	path=$1
	shift
	umask 077
	mkdir -p -- "${path%/*}" || return
	"$@" >"$path.$$" && mv -f -- "$path.$$" "$path" && return
	rm -f -- "$path.$$"
	return 1
)

# make_scratch: prints the path of a new private folder. Downloads can be large, and /tmp is often
# in memory, so that comes second.
make_scratch() {
	mktemp -d /var/tmp/push.XXXXXXXX 2>/dev/null || mktemp -d /tmp/push.XXXXXXXX
}

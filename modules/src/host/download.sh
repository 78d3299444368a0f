# shellcheck shell=dash
# Downloading with what the host has. Only a whole download gets its name.

# download PATH URL VERIFY TLS STRICT: 127 if the host has nothing to do it with.
# VERIFY is set to check certificates, and TLS to follow redirects only to https. STRICT is set if
# BusyBox's wget will not do: it can do neither, and takes the URL only as an argument.
download() {
	if command -v curl >/dev/null; then
		keep "$1" with_curl "$2" "$3" "$4"
	elif wget --version >/dev/null 2>&1; then
		keep "$1" with_wget "$2" "$3" "$4"
	elif [ -z "$5" ] && command -v wget >/dev/null; then
		keep "$1" with_busybox "$2"
	else
		return 127
	fi
}

with_curl() {
	local insecure=--insecure status
	[ -z "$2" ] || insecure=
	status=$(printf 'url = "%s"\n' "$1" |
		curl -fsSL --globoff --connect-timeout 60 --speed-time 60 ${insecure:+"$insecure"} \
			${3:+--proto-redir "=https"} -o "$partial" -w '%{http_code}' -K -) || {
		# 1 is curl's status for a protocol that it may not use.
		[ $? != 1 ] || [ -z "$3" ] || refuse_redirect
		return 1
	}
	check_status "$status"
}

# wget cannot be told which redirects to follow, so its log says whether to trust the result.
with_wget() {
	local insecure=--no-check-certificate log
	[ -z "$2" ] || insecure=
	if ! log=$(printf '%s\n' "$1" | wget -nv -S -T 60 -t 1 ${insecure:+"$insecure"} -O "$partial" -i - 2>&1); then
		printf '%s\n' "$log" | grep -v '^  ' >&2 || echo 'wget failed' >&2
		return 1
	fi
	if [ -n "$3" ] && printf '%s\n' "$log" | grep -Eiq '^ +location:[[:space:]]*(http|ftp):'; then
		refuse_redirect
		return 1
	fi
	check_log "$1" "$log"
}

# Some builds crash when given a timeout.
with_busybox() {
	local log
	if ! log=$(wget -q -S -O "$partial" -- "$1" 2>&1); then
		printf '%s\n' "$log" | grep -v '^  ' >&2 || echo 'wget failed' >&2
		return 1
	fi
	check_log "$1" "$log"
}

# check_log URL LOG: goes by the last answer that wget has logged.
check_log() {
	case $1 in ftp:*) return ;; esac
	check_status "$(printf '%s\n' "$2" | sed -n 's|^  HTTP/[^ ]* *\([0-9]*\).*|\1|p' | tail -n 1)"
}

# check_status STATUS: curl and wget take a 3xx that leads nowhere for a success.
check_status() {
	case $1 in 2??) return ;; esac
	echo "the server answered with status $1" >&2
	return 1
}

refuse_redirect() {
	echo 'it redirects from https to a URL without TLS, which is followed only with a source_hash' >&2
}

# receive PATH SIZE: takes what the controller has downloaded.
receive() {
	keep "$1" cat && [ "$(stat -c %s -- "$1")" = "$2" ] && return
	rm -f -- "$1"
	return 1
}

# keep PATH WRITER...: the writer prints the content, or writes it to $partial.
keep() (
	path=$1 partial=$1.$$
	shift
	umask 077
	mkdir -p -- "${path%/*}" || return
	"$@" >"$partial" && mv -f -- "$partial" "$path" && return
	rm -f -- "$partial"
	return 1
)

# make_scratch: prints the path of a new private folder. Downloads can be large, and /tmp is often
# in memory, so that comes second.
make_scratch() {
	mktemp -d /var/tmp/push.XXXXXXXX 2>/dev/null || mktemp -d /tmp/push.XXXXXXXX
}

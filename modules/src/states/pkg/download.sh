# shellcheck shell=dash

# package_download PATH: fetches the URL on stdin, which may hold a password, into a private folder.
package_download() {
	local url
	IFS= read -r url
	(umask 077 && mkdir -p "${1%/*}") || return
	if command -v curl >/dev/null; then
		printf 'url = "%s"\n' "$url" | curl -q --fail --silent --show-error --location --globoff --config - --output "$1"
	elif wget --version >/dev/null 2>&1; then
		printf '%s\n' "$url" | wget --no-verbose --input-file - --output-document "$1"
	elif command -v wget >/dev/null; then
		wget -q -O "$1" "$url"
	else
		echo 'the host has neither curl nor wget' >&2
		return 1
	fi
}

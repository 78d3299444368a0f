# shellcheck shell=dash

# Points gpg at a home of its own, which goes when the calling subshell ends.
keys_scratch() {
	GNUPGHOME=$(mktemp -d) || exit
	export GNUPGHOME
	trap 'gpgconf --kill all; rm -rf "$GNUPGHOME"' EXIT
}

# keys_receive SERVER ID...: prints these keys, armoured.
keys_receive() (
	keys_scratch
	server=$1
	shift
	gpg --batch --keyserver "$server" --recv-keys -- "$@" >&2 && gpg --batch --armor --export -- "$@"
)

# keys_forget ID: has apt no longer trust this key. A keyring that holds others too is left alone.
keys_forget() (
	if command -v apt-key >/dev/null; then
		apt-key del "$1"
		exit
	fi
	command -v gpg >/dev/null || { echo 'removing a key takes gpg' >&2 && exit 1; }
	keys_scratch
	for ring in /etc/apt/trusted.gpg.d/* /etc/apt/keyrings/*; do
		keys=$(gpg --batch --with-colons --show-keys "$ring" 2>/dev/null) || continue
		if echo "$keys" | grep -qi "^fpr:.*${1#0x}:" && [ "$(echo "$keys" | grep -c '^pub:')" = 1 ]; then
			rm -- "$ring" || exit
		fi
	done
)

# shellcheck shell=dash

# checksum PROGRAM PATH: prints nothing for what is no file.
checksum() {
	[ ! -f "$2" ] || "$1" <"$2"
}

# shellcheck shell=dash

# copy_folder SOURCE PATH TEMP OWNER MODE: what is at PATH goes only once the copy is whole.
# Without an OWNER, the copy keeps the owners of SOURCE.
copy_folder() {
	cp -RPp -- "$1" "$3" &&
		{ [ -z "$4" ] || chown -Rh -- "$4" "$3"; } &&
		chmod -- "$5" "$3" &&
		rm -rf -- "$2" && mv -- "$3" "$2" && return
	rm -rf -- "$3"
	return 1
}

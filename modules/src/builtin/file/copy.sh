# shellcheck shell=dash

# copy_folder SOURCE TEMP OWNER MODE: without an OWNER, the copy keeps the owners of SOURCE.
copy_folder() {
	cp -RPp -- "$1" "$2" &&
		{ [ -z "$3" ] || chown -Rh -- "$3" "$2"; } &&
		chmod -- "$4" "$2" && return
	rm -rf -- "$2"
	return 1
}

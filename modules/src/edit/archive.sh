# shellcheck shell=dash
# Many files from one tar stream. Each STAGE is a private folder inside the one that its files are
# for, so that they inherit what they would there. They are unpacked into STAGE/files.

# unpack_stages STAGE...: the stream's names are relative to the root.
unpack_stages() {
	local stage
	push_note_temporaries "$@"
	for stage; do
		[ ! -e "$stage" ] || rm -rf -- "$stage"
	done
	mkdir -m 700 -- "$@" && tar -x -p -m -f - -C / && [ -e "$1/whole" ] && return
	rm -rf -- "$@"
	return 1
}

# inherit_modes MODE STAGE...: the files have MODE, but a default ACL may give new files another.
inherit_modes() {
	local usual="$1" stage modes mode
	shift
	for stage; do
		shift
		true >"$stage/probe" || return
		set -- "$@" "$stage/probe"
	done
	modes=$(stat -c %a -- "$@") || return
	for mode in $modes; do
		[ "$mode" = "$usual" ] || find "${1%/*}/files" -type f -exec chmod "$mode" {} + || return
		shift
	done
}

# distribute STAGE...
distribute() {
	local stage
	for stage; do
		move_into "${stage%/*}" "$stage"/files/* &&
			move_into "${stage%/*}" "$stage"/files/.[!.]* &&
			move_into "${stage%/*}" "$stage"/files/..?* || return
	done
	rm -rf -- "$@"
}

# move_into FOLDER MATCH...: a pattern that matched nothing stands for itself.
move_into() {
	local folder="$1" file put
	shift
	[ -e "$1" ] || return 0
	if ! has_selinux; then
		mv -f -- "$@" "$folder/"
		return
	fi
	for file; do
		put=put_new_in_place
		! is_there "$folder/${file##*/}" || put=put_in_place
		"$put" "$file" "$folder/${file##*/}" "${file%/*}.old" || return
	done
}

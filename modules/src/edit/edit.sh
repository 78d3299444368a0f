# shellcheck shell=dash
# Putting files in place whole: new content is staged beside its path, and renamed to it once the
# preconditions have been tested. A small new file costs one process: the rename.
# After a lost link, the call that was under way is made again, so each must bear that. Hence a
# failed call leaves what was staged, and the controller has it removed.

is_there() {
	[ -e "$1" ] || [ -L "$1" ]
}

# stage_file TEMP MASK USUAL_MASK WRITER...: has WRITER fill TEMP, created under MASK.
stage_file() {
	local temp="$1" mask="$2" usual_mask="$3" status
	shift 3
	push_note_temporaries "$temp" "$temp.d"
	[ ! -e "$temp" ] || rm -f -- "$temp"
	umask "$mask"
	set -C
	"$@" >"$temp"
	status=$?
	set +C
	umask "$usual_mask"
	[ "$status" -eq 0 ] && return
	rm -f -- "$temp" 2>/dev/null
	return 1
}

# set_access TEMP OWNER MODE: without a MODE, it keeps the one that it was created with.
set_access() {
	chown -h -- "$2" "$1" && { [ -z "$3" ] || chmod -- "$3" "$1"; }
}

# confirm_access TEMP OWNER MODE: for a file that should have been created with them.
# A default ACL or a mount option can overrule that, so the first such file in each folder is
# looked at. TEMP's name is new for each request, and with it what is remembered.
confirm_access() {
	if [ "${1##*/}" != "${confirmed_name-}" ]; then
		confirmed_name=${1##*/} confirmed=
	fi
	case $confirmed in *"<$2 $3 $1>"*) return ;; esac
	if [ "$(stat -c "%u:%g ${3:+%a}" -- "$1")" = "$2 $3" ]; then
		confirmed="$confirmed<$2 $3 $1>"
	else
		set_access "$@"
	fi
}

# copy_attributes PATH... DESTINATION: the owner, the mode, the ACL and the extended attributes,
# among which is the SELinux label.
copy_attributes() {
	cp --attributes-only --preserve=mode,ownership,xattr -- "$@" && return
	echo "The file's attributes cannot be copied; \`in_place: True\` would keep them."
	return 1
}

# adapt_attributes PATH TEMP OWNER MODE: like copy_attributes, with another owner or mode. TEMP is
# out of reach meanwhile, as the old mode may let in those whom the new one keeps out.
adapt_attributes() {
	local hidden="$2.d/file"
	[ -d "$2.d" ] || mkdir -m 700 -- "$2.d" || return
	{ [ ! -e "$2" ] || mv -f -- "$2" "$hidden"; } && copy_attributes "$1" "$hidden" &&
		set_access "$hidden" "$3" "$4" && mv -- "$hidden" "$2" && rmdir -- "$2.d"
}

# put_in_place SOURCE PATH OLD: renames SOURCE to PATH. Where one rename cannot replace what is
# there, that waits at OLD, and comes back if the rename fails.
put_in_place() {
	if is_there "$1"; then
		if [ -d "$2" ] || { [ -d "$1" ] && is_there "$2"; }; then
			mv -- "$2" "$3" || return
		fi
		if ! mv -f -- "$1" "$2"; then
			! is_there "$3" || is_there "$2" || mv -- "$3" "$2"
			return 1
		fi
	fi
	! is_there "$3" || rm -rf -- "$3"
}

# put_new_in_place SOURCE PATH OLD: SELinux has labelled SOURCE for its temporary name.
put_new_in_place() {
	put_in_place "$@" || return
	! has_selinux || restorecon -- "$2" 2>/dev/null || :
}

has_selinux() {
	[ -e /sys/fs/selinux/enforce ]
}

# stage_copy SOURCE COPY: COPY lies in a new, private folder.
stage_copy() {
	push_note_temporaries "${2%/*}"
	rm -rf -- "${2%/*}" && mkdir -m 700 -- "${2%/*}" && cp -a -- "$1" "$2"
}

# put_copy_in_place COPY PATH OLD
put_copy_in_place() {
	put_in_place "$@" && rm -rf -- "${1%/*}"
}

remove_folder() {
	! is_there "$1" || rmdir -- "$1"
}

# move_entry SOURCE PATH NAME: NAME is free in both folders. Across file systems nothing is
# touched until the copy is whole, and SOURCE is set aside before PATH is replaced.
move_entry() {
	local copy="${2%/*}/$3.copy" aside="${1%/*}/$3.source" old="${2%/*}/$3.old"
	if is_there "$1"; then
		if is_same_mount "$aside" "$copy"; then
			put_in_place "$1" "$2" "$old"
			return
		elif ! { cp -a -- "$1" "$copy" && mv -- "$1" "$aside"; }; then
			rm -rf -- "$copy"
			return 1
		fi
	fi
	if ! put_in_place "$copy" "$2" "$old" && is_there "$copy"; then
		mv -- "$aside" "$1" && rm -rf -- "$copy"
		return 1
	fi
	rm -rf -- "$aside" "$old" && is_there "$2"
}

# is_same_mount FREE_PATH FREE_PATH: a hard link fails where a rename would, bind mounts included.
is_same_mount() {
	local status
	[ "${1%/*}" != "${2%/*}" ] || return 0
	rm -rf -- "$2"
	true >"$1" && ln -- "$1" "$2"
	status=$?
	rm -f -- "$1" "$2"
	return "$status"
} 2>/dev/null

# find_stage PATH NAME: sets `stage` to the private folder for writing PATH in place.
find_stage() {
	stage=${1%/*}/$2
	[ -w "${1%/*}/" ] || stage=/tmp/$2
}

# stage_overwrite PATH NAME WRITER...: keeps the new content and the old.
stage_overwrite() {
	local path="$1" stage
	find_stage "$1" "$2"
	shift 2
	[ ! -e "$stage" ] || rm -rf -- "$stage"
	mkdir -m 700 -- "$stage" || return
	"$@" >"$stage/new" && cat -- "$path" >"$stage/old" && return
	rm -rf -- "$stage"
	return 1
}

# overwrite_file PATH NAME: puts the old content back if the write fails.
overwrite_file() {
	local stage
	find_stage "$1" "$2"
	[ -d "$stage" ] || return 0
	[ -f "$stage/new" ] || return
	if cat -- "$stage/new" >"$1"; then
		rm -rf -- "$stage"
		return
	fi
	rm -f -- "$stage/new"
	if ! cmp -s -- "$stage/old" "$1" && ! cat -- "$stage/old" >"$1"; then
		mv -- "$stage" "$stage.saved" && printf 'The old content is in %s\n' "$stage.saved/old"
	fi
	return 1
}

# write_kernel_file PATH WRITER...
write_kernel_file() {
	local path="$1"
	shift
	"$@" >"$path"
}

# append_file PATH SIZE TEXT: SIZE is what PATH had when this was planned.
append_file() {
	local size
	size=$(stat -c %s -- "$1") || return
	if [ "$size" -gt "$2" ]; then
		case $(tail -c "+$(($2 + 1))" -- "$1" && echo .) in *"$3"*) return 0 ;; esac
	fi
	# shellcheck disable=SC2094  # truncate takes back a part that was written
	{
		from_text "$3" && return
		truncate -s "$size" -- "$1"
		return 1
	} >>"$1"
}

# from_text TEXT
from_text() {
	printf %s "$1" 2>/dev/null && return
	# The shell says only "I/O error"; cat names the cause.
	printf %s "$1" | cat
	return 1
}

# from_input SIZE: a lost link must not pass for the end of the input.
from_input() {
	cat && [ "$(stat -L -c %s /proc/self/fd/3)" = "$1" ]
} 3>&1

# as_sent COMMAND...
as_sent() {
	"$@"
}

# gunzipped COMMAND...: COMMAND must notice by itself if its input ends early.
gunzipped() {
	gzip -dc | "$@"
}

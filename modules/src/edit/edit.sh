# shellcheck shell=dash
# Putting files in place whole. A small file costs one process: the rename.
# After a lost link, the call that was under way is made again, so each must bear that.

# replace_file PATH TEMP MODE OWNER MASK USUAL_MASK WRITER...
# Has WRITER fill TEMP, created under MASK, and renames it to PATH.
replace_file() {
	local path="$1" temp="$2" mode="$3" owner="$4" mask="$5" usual_mask="$6" status
	shift 6
	[ ! -e "$temp" ] || rm -f -- "$temp"
	umask "$mask"
	set -C
	"$@" >"$temp"
	status=$?
	set +C
	umask "$usual_mask"
	[ "$status" -eq 0 ] && settle "$temp" "$mode" "$owner" "$mask" && mv -f -- "$temp" "$path" && return
	rm -f -- "$temp" 2>/dev/null
	return 1
}

# settle TEMP MODE OWNER MASK: gives TEMP its mode and owner, unless it was created with them.
settle() {
	if [ "$4" != 777 ] && created_right "$@"; then
		return
	fi
	chown -h -- "$3" "$1" && chmod -- "$2" "$1"
}

# A default ACL or a mount option can overrule the umask, so the first such file in each folder is
# looked at. TEMP's name is new for each request, and with it what is remembered.
created_right() {
	if [ "${1##*/}" != "${checked_name-}" ]; then
		checked_name=${1##*/} checked=
	fi
	case $checked in *"<$2 $3 $1>"*) return ;; esac
	[ "$(stat -c '%a %u:%g' -- "$1")" = "$2 $3" ] && checked="$checked<$2 $3 $1>"
}

# overwrite_file PATH WRITER...: puts the old content back if WRITER fails.
overwrite_file() {
	local path="$1" saved status=0
	shift
	case $path in /proc/* | /sys/*)
		"$@" >"$path"
		return
		;;
	esac
	saved=$(mktemp) || return
	if ! cat -- "$path" >"$saved"; then
		status=1
	elif ! "$@" >"$path"; then
		status=1
		if ! cmp -s -- "$saved" "$path" && ! cat -- "$saved" >"$path"; then
			printf 'The old content is in %s\n' "$saved"
			return 1
		fi
	fi
	rm -f -- "$saved"
	return "$status"
}

# move_entry SOURCE PATH
move_entry() {
	if [ -e "$1" ] || [ -L "$1" ] || { [ ! -e "$2" ] && [ ! -L "$2" ]; }; then
		mv -f -- "$1" "$2"
	fi
}

# from_text TEXT
from_text() {
	printf %s "$1" 2>/dev/null && return
	# The shell says only "I/O error"; cat names the cause.
	printf %s "$1" | cat
	return 1
}

# from_input SIZE FILE: FILE is where the output goes. A lost link must not pass for the end.
from_input() {
	cat && [ "$(stat -c %s -- "$2")" = "$1" ]
}

# unpack STAGE FOLDER...: reads a tar stream, whose folder N holds the files for the Nth FOLDER.
unpack() {
	local stage="$1" status
	[ ! -e "$stage" ] || rm -rf -- "$stage"
	mkdir -m 700 -- "$stage" || return
	tar -x -p -m -f - -C "$stage" && [ -e "$stage/whole" ] && distribute "$@"
	status=$?
	rm -rf -- "$stage"
	return "$status"
}

distribute() {
	local stage="$1" number=0 folder
	shift
	for folder; do
		move_into "$folder" "$stage/$number"/* &&
			move_into "$folder" "$stage/$number"/.[!.]* &&
			move_into "$folder" "$stage/$number"/..?* || return
		number=$((number + 1))
	done
}

# move_into FOLDER MATCH...: a pattern that matched nothing stands for itself.
move_into() {
	local folder="$1"
	shift
	[ ! -e "$1" ] || mv -f -- "$@" "$folder/"
}

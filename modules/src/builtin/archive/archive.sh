# shellcheck shell=dash
# An archive is unpacked in a private STAGE, as STAGE/tree, and only then moved to its target.

# list_members STAGE FORMAT ARCHIVE OPTION...: writes STAGE/names.
list_members() {
	local stage="$1" format="$2" archive="$3"
	shift 3
	mkdir -m 700 -- "$stage" && mkdir -- "$stage/tree" || return
	if ! names "$format" "$archive" "$@" >"$stage/names" 2>"$stage/remarks"; then
		cat -- "$stage/remarks" >&2
		return 1
	fi
	# BusyBox lists a name that leads outside without the part that does.
	sed -n "s/.*removing leading '\([^']*\)'.*/\1/p" "$stage/remarks" >>"$stage/names"
}

# names FORMAT ARCHIVE OPTION...
names() {
	local format="$1" table
	shift
	if [ "$format" = tar ]; then
		any_tar "$@" -t
	elif ! command -v unzip >/dev/null; then
		without_unzip list "$@"
	elif ! unzip -Z1 "$1" 2>/dev/null; then
		table=$(unzip -lq "$1") || return
		printf '%s\n' "$table" | sed -n 's/^ *[0-9][0-9]*  *[0-9-]*  *[0-9][0-9]:[0-9][0-9]   //p'
	fi
}

# any_tar ARCHIVE OPTION...: not every BusyBox finds out the compression by itself.
any_tar() {
	local compression=
	case $(tar --version 2>&1) in *[Bb]usy[Bb]ox*)
		case $(od -An -tx1 -N2 "$1") in
		*'1f 8b') compression=-z ;;
		*'42 5a') compression=-j ;;
		*'fd 37') compression=-J ;;
		*'5d 00') compression=--lzma ;;
		esac
		;;
	esac
	tar ${compression:+"$compression"} -f "$@"
}

# unpack_members STAGE FORMAT ARCHIVE OPTION...
unpack_members() {
	local stage="$1" format="$2" archive="$3"
	shift 3
	cd -- "$stage/tree" || return
	if [ "$format" = tar ]; then
		any_tar "$archive" -x -p "$@" && links_stay_inside
	elif unzip -v >/dev/null 2>&1; then
		# Only Info-ZIP's has -K, and needs it to keep set-id bits.
		unzip -q -o -K "$@" "$archive"
	elif command -v unzip >/dev/null; then
		unzip -q -o "$@" "$archive"
	else
		without_unzip unpack "$archive" "$@"
	fi
}

# without_unzip ACTION ARCHIVE OPTION...: the input is unzip.py.
without_unzip() {
	if [ $# -gt 2 ] || ! command -v python3 >/dev/null; then
		echo 'the host has no unzip' >&2
		return 1
	fi
	LC_ALL=C.UTF-8 python3 -I - "$@"
}

# A hard link to a file outside would let a change of owner reach that file.
links_stay_inside() {
	local seen links
	command -v find >/dev/null || { echo "checking an archive's links takes find, which the host lacks" >&2 && return 1; }
	find . ! -type d -links +1 -exec stat -c '%h %i' -- {} + | sort | uniq -c |
		while read -r seen links _; do
			[ "$seen" != "$links" ] || continue
			echo 'the archive has a hard link to a file outside it' >&2
			return 1
		done
}

# reset_modes FOLDER
reset_modes() {
	find "$1" -type f -exec chmod 644 -- {} + && find "$1" -type d -exec chmod 755 -- {} +
}

# merge FROM TO: moves what FROM holds into TO. Only folders that both have are entered, never links.
merge() {
	local from="$1" to="$2" entry
	set --
	for entry in "$from"/* "$from"/.[!.]* "$from"/..?*; do
		if is_folder "$entry" && is_folder "$to/${entry##*/}"; then
			merge "$entry" "$to/${entry##*/}" || return
		elif [ -e "$entry" ] || [ -L "$entry" ]; then
			set -- "$@" "$entry"
		fi
		if [ $# -ge 400 ]; then
			mv -f -- "$@" "$to/" || return
			set --
		fi
	done
	[ $# -eq 0 ] || mv -f -- "$@" "$to/"
}

is_folder() {
	[ -d "$1" ] && [ ! -L "$1" ]
}

# discard STAGE
discard() {
	[ ! -e "$1" ] || rm -rf -- "$1" 2>/dev/null || { chmod -R u+rwX -- "$1" && rm -rf -- "$1"; }
}

# shellcheck shell=dash

# walk_paths FOLLOW DEPTH PATH...: prints the time and its offset from UTC, then a record of each path
# down to DEPTH. With FOLLOW, a later record tells of what each link leads to. No path holds the
# two slashes that end a record. It fails if something could not be listed, and prints nothing without find.
walk_paths() {
	local follow="$1" depth="$2" format='%f %s %X %Y %Z %u %g %U %G %n//' top status=0
	shift 2
	command -v find >/dev/null || return 127
	date '+%s %z //'
	for top; do
		[ -e "$top" ] || [ -L "$top" ] || continue
		find -H "$top" -maxdepth "$depth" -exec stat -c "$format" {} + 2>/dev/null || status=1
		[ -z "$follow" ] || find -H "$top" -maxdepth "$depth" -type l -exec stat -Lc "$format" {} + 2>/dev/null
	done
	return "$status"
}

# walk_glob DEPTH PATTERN
walk_glob() {
	local IFS=
	# shellcheck disable=SC2086  # the pattern is to be expanded
	walk_paths 1 "$1" $2
}

# read_piece PATH BYTES NUMBER
read_piece() {
	dd if="$1" bs="$2" skip="$3" count=1 iflag=fullblock 2>/dev/null
}

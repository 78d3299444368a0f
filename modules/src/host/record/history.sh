# shellcheck shell=dash disable=SC2154
# The folder `history`, in the host's state folder. A run that changes something has the log
# NUMBER.RUN.log, and the old content in NUMBER.RUN.kept/. Each function may be called again after a
# lost link. Sizes are in KiB.

history_run='' history_largest=65536

# history_open RUN HEADER: sets history_log.
history_open() {
	local log number=1000000
	[ "$history_run" != "$1" ] || return 0
	history_make_folder || return
	history_log='' history_room=''
	for log in "$push_folder"/history/[1-9]*.log; do
		case $log in *".$1.log") history_log=$log ;; esac
	done
	if [ -z "$history_log" ]; then
		log=${log##*/}
		case ${log%%.*} in *[!0-9]*) ;; *) number=${log%%.*} ;; esac
		history_log=$push_folder/history/$((number + 1)).$1.log
		printf %s "$2" >"$history_log" || return
	fi
	history_run=$1
}

history_make_folder() {
	push_have_folder && { [ -d "$push_folder/history" ] || mkdir -m 700 -- "$push_folder/history"; }
}

# history_append RUN HEADER TEXT
history_append() {
	history_open "$1" "$2" && printf %s "$3" >>"$history_log"
} >/dev/null 2>&1

# history_change RUN HEADER NUMBER TEXT PATH COMMAND...: prints the fingerprint of PATH, if there is one.
history_change() {
	local run="$1" header="$2" number="$3" path="$5" fingerprint=''
	history_append "$1" "$2" "$4"
	shift 5
	"$@" || return
	[ -z "$path" ] || fingerprint=$(history_fingerprint "$path")
	history_append "$run" "$header" "
{\"done\":{\"number\":$number,\"fingerprint\":\"$fingerprint\"}}"
	printf %s "$fingerprint"
}

# A file's digest, or its stamp if it is large. For a folder, a digest of all that it holds.
history_fingerprint() {
	if [ -d "$1" ] && ! command -v find >/dev/null; then
		# It matches no later one, so the folder counts as changed.
		cat /proc/sys/kernel/random/uuid
	elif [ -d "$1" ]; then
		(cd -- "$1" && find . -exec stat -c '%N %f %u %g' {} + && find . -type f -exec sha256sum {} +) |
			sort | sha256sum | cut -c -64
	elif [ -f "$1" ] && [ $(($(stat -c %s -- "$1") / 1024)) -le "$history_largest" ]; then
		sha256sum <"$1" | cut -c -64
	else
		TZ=UTC0 stat -c '%i %s %z' -- "$1"
	fi
} 2>/dev/null

# history_keep RUN HEADER NAME SIZE PATH...: without a SIZE there is one PATH, which is measured.
# A run keeps 256 MiB at most, and no more than a tenth of the free space.
history_keep() {
	local kept size="$4"
	history_open "$1" "$2" || return 0
	kept=${history_log%.log}.kept/$3
	shift 4
	[ ! -e "$kept.whole" ] || return 0
	if [ -z "$size" ]; then
		size=$(du -sk -- "$1")
		size=${size%%[!0-9]*}
		[ "$size" -le "$history_largest" ] || return 0
	fi
	if [ -z "$history_room" ]; then
		history_room=$(stat -f -c '%a / 10 * %S / 1024' -- "$push_folder") || history_room=0
		# shellcheck disable=SC2004  # it is an expression
		history_room=$(($history_room < 262144 ? $history_room : 262144))
	fi
	[ "$size" -le "$history_room" ] || return 0
	if mkdir -p -- "$kept" && cp -a -- "$@" "$kept/" && true >"$kept.whole"; then
		history_room=$((history_room - size))
	else
		history_remove "$kept"
	fi
	return 0
} >/dev/null 2>&1

# A copy may hold folders that its owner cannot write to.
history_remove() {
	rm -rf -- "$@" || { chmod -R u+rwX -- "$@"; rm -rf -- "$@"; }
}

# history_close RUN HEADER TEXT MESSAGE: the folder keeps 1,000 logs, and 512 MiB in all.
history_close() {
	local size
	history_append "$1" "$2" "$3"
	! command -v logger || logger -t push -- "$4"
	[ "$history_run" = "$1" ] || return 0
	set -- "$push_folder"/history/[1-9]*.log
	while [ $# -gt 1000 ]; do
		history_remove "${1%.log}.kept" "$1"
		shift
	done
	case $history_room:${history_log##*/} in :??????[1-9].*) return 0 ;; esac
	for size in "$push_folder"/history/*.kept "$@"; do
		set -- "$size"
		size=$(du -sk -- "$push_folder/history")
		[ "${size%%[!0-9]*}" -gt 524288 ] && [ "${1%.*}" != "${history_log%.*}" ] || return 0
		history_remove "$1"
	done
} >/dev/null 2>&1

# Old content is kept for 30 days.
history_expire() {
	set -- "$push_folder"/history/*.kept
	[ ! -e "$1" ] || find "$@" -prune -mtime +29 -exec chmod -R u+rwX {} \; -exec rm -rf {} \;
	return 0
} >/dev/null 2>&1

# history_logs JOB COUNT TEXT: of the logs of JOB, or of any job, that have TEXT in them, the newest
# COUNT, newest first. Each comes after its path, between NULs.
history_logs() {
	local job="$1" count="$2" text="$3" log
	set --
	for log in "$push_folder"/history/[1-9]*.log; do
		[ -e "$log" ] || continue
		case ${job:+${log##*/}} in '' | ???????.????????."$job".log) set -- "$log" "$@" ;; esac
	done
	for log; do
		[ "$count" -gt 0 ] || break
		[ -z "$text" ] || grep -q -F -e "$text" -- "$log" || continue
		printf '\0%s\0' "$log"
		cat -- "$log" || return
		count=$((count - 1))
	done
}

# history_read NAME: a file of the folder, if it is there.
history_read() {
	[ ! -e "$push_folder/history/$1" ] || cat -- "$push_folder/history/$1"
}

# history_write NAME TEXT: whole or not at all.
history_write() {
	local file="$push_folder/history/$1"
	history_make_folder || return
	printf %s "$2" >"$file.new" && mv -f -- "$file.new" "$file" && return
	rm -f -- "$file.new"
	return 1
}

# history_find_plan PLAN: the last line about it.
history_find_plan() {
	history_read plans | grep "^$1 " | tail -n 1
}

# history_note_plan LINE: the last 10,000 lines stay.
history_note_plan() {
	history_write plans "$(history_read plans | tail -n 9999)
$1"
}

# The names in a folder, each after a NUL.
history_children() {
	local child
	for child in "$1"/* "$1"/.[!.]* "$1"/..?*; do
		[ ! -e "$child" ] && [ ! -L "$child" ] || printf '\0%s' "${child##*/}"
	done
}

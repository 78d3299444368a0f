# shellcheck shell=dash
# Reading many paths with one process each for their metadata and their digests.

# stat_paths FORMAT PATH...: a path that prints nothing is absent.
stat_paths() {
	local format="$1"
	shift
	TZ=UTC0 QUOTING_STYLE=literal stat -c "$format" -- "$@" 2>/dev/null
	[ $? -le 1 ]
}

# list_folder FORMAT PATH
list_folder() {
	[ -d "$2" ] || return 0
	TZ=UTC0 QUOTING_STYLE=literal find "$2" -mindepth 1 -exec stat -c "$1" -- {} +
}

# digest_files PATH...: a path that prints nothing is no file, or cannot be read.
digest_files() {
	local path file any=
	for path; do
		if [ -f "$path" ]; then
			any=1
		elif [ -e "$path" ] && [ ! -d "$path" ]; then
			# Reading a pipe or a device might never end.
			for file; do
				[ ! -f "$file" ] || sha256sum -- "$file" 2>/dev/null
			done
			return
		fi
	done
	[ -z "$any" ] || sha256sum -- "$@" 2>/dev/null
}

# read_file LIMIT PATH
read_file() {
	[ ! -f "$2" ] || head -c "$1" -- "$2"
}

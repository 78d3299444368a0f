# shellcheck shell=dash

# tar_with_globs COUNT WORD... SOURCE...: tar with COUNT words as they are, and then the
# sources with their wildcards expanded.
tar_with_globs() {
	local word match fixed="$1" IFS=
	shift
	for word; do
		shift
		if [ $((fixed -= 1)) -ge 0 ]; then
			set -- "$@" "$word"
			continue
		fi
		for match in $word; do
			case $match in -*) match=./$match ;; esac
			set -- "$@" "$match"
		done
	done
	tar "$@"
}

# shellcheck shell=sh
# Runs `apk add` with these words. A package that `world` ties to a tagged repository keeps its tag.
for word; do
	shift
	name=${word%%[<>=~]*}
	while IFS= read -r entry; do
		case $entry in "$name"@*) word=${entry%%[<>=~]*}${word#"$name"} ;; esac
	done </etc/apk/world
	set -- "$@" "$word"
done
exec "$@"

# shellcheck shell=dash

# which_program NAME...: the path of the first that is a program. Unlike `command -v`, it passes
# over the shell's own functions and builtins.
which_program() {
	local name folders file
	for name; do
		folders=$PATH:
		while [ -n "$folders" ]; do
			case $name in
			*/*) file=$name ;;
			*) file=${folders%%:*}/$name ;;
			esac
			if [ -f "$file" ] && [ -x "$file" ]; then
				printf '%s\n' "$file"
				return
			fi
			folders=${folders#*:}
		done
	done
	return 1
}

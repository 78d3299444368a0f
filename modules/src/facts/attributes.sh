# shellcheck shell=dash
# What a file has besides its content, owner and mode.

# Older versions of GNU cp empty the file that they give the attributes to.
can_copy_attributes() {
	case $(cp --attributes-only --version 2>/dev/null) in
	*'GNU coreutils) 8.'[0-9][!0-9]* | *'GNU coreutils) 8.1'[0-6]*) return 1 ;;
	*'GNU coreutils'*) return 0 ;;
	esac
	return 1
}

# list_capabilities PATH
list_capabilities() {
	local found
	if command -v getcap >/dev/null; then
		found=$(getcap "$1")
		found=${found#"$1" }
		printf %s "${found#= }"
	elif command -v python3 >/dev/null; then
		python3 -ISc 'import os, sys; print("0x" + os.getxattr(sys.argv[1], "security.capability").hex())' "$1"
	fi
} 2>/dev/null

# has_no_attributes PATH: fails too if there is no way to tell.
has_no_attributes() {
	local found
	found=$(getfattr -m - "$1" 2>/dev/null) && [ -z "$found" ]
}

# can_overwrite PATH: a program or library must not change under a process that runs it.
can_overwrite() {
	local held
	[ -r "$1" ] && [ -w "$1" ] || return
	case $1 in *.so | *.so.*) ;; *) [ -x "$1" ] || return 0 ;; esac
	for held in /proc/[0-9]*/exe /proc/[0-9]*/fd/* /proc/[0-9]*/map_files/*; do
		# shellcheck disable=SC3013  # every sh in use has -ef
		[ ! "$held" -ef "$1" ] || return
	done
}

# group_rights PATH: what an ACL leaves to the owning group, or nothing if that cannot be told.
group_rights() {
	case $(ls -ld -- "$1") in
	??????????+*) getfacl -cEp -- "$1" | sed -n 's/^group:://p' ;;
	*) echo rwx ;;
	esac
} 2>/dev/null

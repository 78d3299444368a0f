# shellcheck shell=dash

# run_pip ENVIRONMENT ARGUMENT...: ENVIRONMENT is a virtualenv, a python, a pip, or empty.
run_pip() {
	local environment="${1:-python3}" python
	shift
	set -- --disable-pip-version-check --no-input "$@"
	if [ -d "$environment" ] && [ -z "${environment##/*}" ]; then
		for python in python bin/python bin/python3; do
			if [ -f "$environment/$python" ]; then
				VIRTUAL_ENV=$environment "$environment/$python" -m pip "$@"
				return
			fi
		done
		printf 'there is no python in %s\n' "$environment" >&2
		return 127
	fi
	case ${environment##*/} in
	*python*) "$environment" -m pip "$@" ;;
	*) "$environment" "$@" ;;
	esac
}

# make_environment PATH TOOL PYTHON OPTION...: removes what a failed attempt has begun.
make_environment() {
	local path="$1" tool="$2" python="$3" is_new=
	shift 3
	[ -e "$path" ] || is_new=1
	[ -n "$tool" ] || tool=$(command -v virtualenv) || tool=venv
	case ${tool##*/} in
	venv) "${python:-python3}" -m venv "$@" "$path" ;;
	python* | pypy*) "$tool" -m venv "$@" "$path" ;;
	*) "$tool" ${python:+"--python=$python"} "$@" "$path" ;;
	esac >&2 && "$path/bin/python" -V 2>&1 && return
	[ -z "$is_new" ] || rm -rf -- "$path"
	return 1
}

# shellcheck shell=sh
# $0 is a staged script and the arguments run it. It is removed here, since push may have gone.
trap 'rm -f -- "$0"' EXIT
trap 'exit 143' TERM
"$@"

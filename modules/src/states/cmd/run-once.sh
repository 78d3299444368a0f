# shellcheck shell=sh
# $0 is a staged script and the arguments run it. It is removed here, since push may have gone.
"$@"
status=$?
rm -f -- "$0"
exit "$status"

# shellcheck shell=sh
# Runs a user's own state. Stdin holds a line of JSON and then the program. The arguments are the
# state's function, the phase, and the words of the program's interpreter, if it has one.
function=$1 phase=$2
shift 2
folder=$(mktemp -d) || exit
trap 'rm -rf "$folder"' EXIT
IFS= read -r arguments
{ cat >"$folder/state" && printf '%s\n' "$arguments" >"$folder/arguments" && chmod 700 "$folder/state"; } || exit
"$@" "$folder/state" "$function" "$phase" <"$folder/arguments"

# shellcheck shell=dash
# The controller's side of salt-call. Each call is a folder: `words` comes from the caller, and
# `output` and then `status` from here.

# offer_calls PROGRAMS FOLDER: stdin holds the stand-in.
offer_calls() (
	umask 077
	mkdir -p -- "$1" "$2" && cat >"$1/salt-call.$$" && chmod 700 "$1/salt-call.$$" &&
		mv -f -- "$1/salt-call.$$" "$1/salt-call"
)

# next_call FOLDER: prints the name and the words of a call that waits, each ended by a NUL.
next_call() {
	local call
	for call in "$1"/*; do
		if [ -e "$call/words" ] && [ ! -e "$call/status" ]; then
			: >"$call/taken" && printf '%s\0' "${call##*/}" && cat "$call/words"
			return
		fi
	done
}

# answer_call FOLDER NAME STATUS: stdin holds the output.
answer_call() {
	cat >"$1/$2/output" && echo "$3" >"$1/$2/part" && mv -f -- "$1/$2/part" "$1/$2/status"
}

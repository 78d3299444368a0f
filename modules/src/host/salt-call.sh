#!/bin/sh
# Stands in for Salt's salt-call. The controller that started the calling command does the work.
give_up() {
	echo 'salt-call: push answers only while the command that it started is running' >&2
	exit 1
}
call=$(mktemp -d "${PUSH_CALLS:-/nonexistent}/XXXXXXXX" 2>/dev/null) || give_up
printf '%s\0' "$@" >"$call/part" && mv "$call/part" "$call/words" || exit
deadline=$(($(date +%s) + 600))
until [ -e "$call/status" ]; do
	[ -d "$call" ] || give_up
	[ -e "$call/taken" ] || [ "$(date +%s)" -lt "$deadline" ] || give_up
	sleep 0.02 2>/dev/null || sleep 1
done
read -r status <"$call/status"
if [ "$status" = refused ]; then
	cat "$call/output" >&2
	exit 1
fi
cat "$call/output"
exit "$status"

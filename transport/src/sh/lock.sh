# shellcheck shell=sh disable=SC2154,SC3043
# The host's lock. Whoever wants it writes a file of its own and then looks for anybody else's.
# Of two who do so at once, at least one sees the other and withdraws. A file counts only while
# its shell lives, so no lock ever has to be broken.
#
# A lock file is one line: SHELL-STAMP DEADLINE HOLDER, with DEADLINE in seconds since boot.
# It is overwritten in place, so that it is never seen empty.

push_held=''
trap '[ -z "$push_held" ] || push_unlock "$push_held"' EXIT

# push_lock TOKEN SECONDS HOLDER
# Fails with 1 and prints the holder if the lock is taken, and with 4 if it cannot be written.
push_lock() {
  push_uncontested "$1" || return 1
  push_held=$1 push_lease=$2 push_held_by=$3
  { push_have_folder && push_renew; } || return 4
  push_uncontested "$1" && return
  push_unlock "$1"
  return 1
}

# Takes the place of the serving shell's own, which does nothing.
push_renew() {
  local push_now
  [ -n "$push_held" ] || return 0
  push_read_clock
  printf '%s %s %s\n' "$push_self" $((push_now + push_lease)) "$push_held_by" 1<>"$push_folder/lock.$push_held"
}

push_unlock() {
  [ "$1" = "$push_held" ] || return 0
  push_held=''
  rm -f "$push_folder/lock.$1"
}

# Shells are looked at before jobs: once a shell is seen dead, all its jobs have their records.
push_uncontested() {
  local push_path
  for push_path in "$push_folder"/lock.*; do
    [ "$push_path" != "$push_folder/lock.$1" ] || continue
    [ ! -s "$push_path" ] || ! push_lock_counts "$push_path" || return 1
  done
  for push_path in "$push_folder"/job.*-*.1; do
    [ -s "${push_path%.1}" ] || continue
    ! push_job_counts "$1" <"${push_path%.1}" || return 1
  done
} 2>/dev/null

push_lock_counts() {
  local push_owner push_deadline push_name push_now
  read -r push_owner push_deadline push_name <"$1" || return 1
  if push_alive "$push_owner"; then
    push_read_clock
    if [ "$push_now" -le "$push_deadline" ] || ! push_awaits_controller "$push_pid"; then
      printf '%s (process %s on the host)\n' "$push_name" "${push_owner%%:*}"
      return 0
    fi
    # Its controller has vanished without closing the connection.
    push_fence "$push_owner"
  fi
  rm -f "$1"
  return 1
}

# Whether that shell waits for a request or for input. One that is at work cannot renew its lock.
push_awaits_controller() {
  local push_children push_child
  push_find_children "$1" || return
  for push_child in $push_children; do ! push_shares_input "$1" "$push_child" || return 0; done
  [ -z "$push_children" ] && push_identify "$1" && [ "$push_state" = S ] &&
    push_find_children "$1" && [ -z "$push_children" ]
}

# Reads a job's record, which begins with "holder TOKEN HOLDER" and has a line "runner STAMP".
push_job_counts() {
  local push_token push_name push_key push_runner
  { read -r _ push_token push_name && [ -n "$push_token" ] && [ "$push_token" != "$1" ]; } || return
  while read -r push_key push_runner && [ "$push_key" != runner ]; do :; done
  push_alive "$push_runner" &&
    printf '%s (its command still runs, under process %s on the host)\n' "$push_name" "$push_pid"
}

# shellcheck shell=sh disable=SC2154,SC3043
# The host's lock. Whoever wants it writes a file of its own and then looks for anybody else's.
# Of two who do so at once, at least one sees the other and withdraws. A file counts only while
# its shell lives, so no lock ever has to be broken.
#
# A lock file is one line: SHELL-STAMP DEADLINE HOLDER, with DEADLINE in seconds since boot.
# It is overwritten in place, so that it is never seen empty.

push_locks=''
trap 'for push_token in $push_locks; do push_unlock "$push_token"; done' EXIT

# push_lock TOKEN SECONDS HOLDER
# Fails with 1 and prints the holder if the lock is taken, and with 4 if it cannot be written.
push_lock() {
  push_uncontested "$1" || return 1
  push_have_folder && push_write_lock "$@" || return 4
  push_locks="$push_locks $1"
  push_uncontested "$1" && return
  push_unlock "$1"
  return 1
}

push_renew() {
  case "$push_locks " in *" $1 "*) push_write_lock "$@" ;; esac
}

push_write_lock() {
  local push_now
  read -r push_now _ </proc/uptime
  printf '%s %s %s\n' "$push_self" $((${push_now%.*} + $2)) "$3" 1<>"$push_folder/lock.$1"
}

push_unlock() {
  local push_entry push_rest=''
  for push_entry in $push_locks; do [ "$push_entry" = "$1" ] || push_rest="$push_rest $push_entry"; done
  push_locks=$push_rest
  rm -f "$push_folder/lock.$1"
}

# Shells are looked at before jobs: once a shell is seen dead, all its jobs have their records.
push_uncontested() {
  local push_path
  for push_path in "$push_folder"/lock.*; do
    { [ -s "$push_path" ] && [ "$push_path" != "$push_folder/lock.$1" ]; } || continue
    ! push_lock_counts "$push_path" || return 1
  done
  for push_path in "$push_folder"/job.*-*.1; do
    [ -s "${push_path%.1}" ] || continue
    ! push_job_counts "$1" <"${push_path%.1}" || return 1
  done
} 2>/dev/null

push_lock_counts() {
  local push_line push_last push_now push_deadline push_children=''
  read -r push_last <"$1" || return 1
  push_line=${push_last#* }
  push_deadline=${push_line%% *}
  if push_alive "${push_last%% *}"; then
    read -r push_now _ </proc/uptime
    read -r push_children <"/proc/$push_pid/task/$push_pid/children"
    if [ "${push_now%.*}" -le "$push_deadline" ] || [ -n "$push_children" ] || [ "$push_stamp" = "$push_self" ]; then
      printf '%s (process %s on the host)\n' "${push_line#* }" "$push_pid"
      return 0
    fi
    # The shell is idle, and its controller has vanished without closing the connection.
    kill -s KILL "$push_pid"
  fi
  rm -f "$1"
  return 1
}

# Reads a job's record, whose first lines are "holder TOKEN HOLDER" and "runner STAMP".
push_job_counts() {
  local push_token push_name push_runner
  read -r _ push_token push_name && [ -n "$push_token" ] && [ "$push_token" != "$1" ] &&
    read -r _ push_runner && push_alive "$push_runner" &&
    printf '%s (its command still runs, under process %s on the host)\n' "$push_name" "$push_pid"
}

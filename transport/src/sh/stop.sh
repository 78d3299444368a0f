# shellcheck shell=sh disable=SC2154,SC3043
# Ending processes.

# push_fence STAMP: ends an earlier serving shell, so that it cannot act on requests that
# reach it late, and the check that it was waiting for. Its jobs go on.
push_fence() {
  local push_child push_children=''
  push_alive "$1" || return 0
  kill -s STOP "$push_pid"
  read -r push_children <"/proc/$push_pid/task/$push_pid/children"
  kill -s KILL "$push_pid"
  for push_child in $push_children; do push_signal KILL "$push_child"; done
  return 0
} 2>/dev/null

# push_stop RUNNER PID...: ends the process group of each command whose runner still waits.
# Two seconds after SIGTERM, what is left gets SIGKILL.
push_stop() {
  local push_groups='' push_group push_left push_tries=20
  while [ $# -gt 0 ]; do
    ! push_alive "$1" || push_groups="$push_groups $2"
    shift 2
  done
  # A command that has only just been forked has no group of its own yet.
  for push_group in $push_groups; do push_signal TERM "$push_group" || kill -s KILL "$push_group"; done
  while [ -n "$push_groups" ] && [ "$push_tries" -gt 0 ]; do
    sleep 0.1
    push_left='' push_tries=$((push_tries - 1))
    for push_group in $push_groups; do ! push_signal 0 "$push_group" || push_left="$push_left $push_group"; done
    push_groups=$push_left
  done
  for push_group in $push_groups; do push_signal KILL "$push_group"; done
  return 0
} 2>/dev/null

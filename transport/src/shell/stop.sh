# shellcheck shell=sh disable=SC2154,SC3043
# Ending processes.

# Sets push_children. Fails if the kernel does not list them.
push_find_children() {
  push_children=''
  [ -r "/proc/$1/task/$1/children" ] || return
  read -r push_children <"/proc/$1/task/$1/children" || :
}

# push_shares_input SHELL CHILD. Only push_take does. During a script, both read /dev/null.
push_shares_input() {
  # shellcheck disable=SC3013  # every sh in use has -ef
  [ "/proc/$1/fd/0" -ef "/proc/$2/fd/0" ] && [ ! "/proc/$1/fd/0" -ef /dev/null ]
}

push_kill_tree() {
  local push_child push_children
  kill -s STOP "$1"
  push_find_children "$1"
  for push_child in $push_children; do push_kill_tree "$push_child"; done
  kill -s KILL "$1"
}

# Whether this child of a serving shell lives, and is not a guard's runner, which has descriptor 9 open.
push_is_script() {
  push_identify "$1" && [ ! -e "/proc/$1/fd/9" ]
}

# push_fence STAMP: ends another serving shell, so that it cannot act on requests that reach it
# late. A check and an input in transit end at once. A script gets five seconds to finish or to
# clean up. Detached processes go on, and so does a guard.
push_fence() {
  local push_owner="${1%%:*}" push_child push_children push_tries=100
  push_alive "$1" || return 0
  kill -s STOP "$push_owner"
  push_find_children "$push_owner"
  for push_child in $push_children; do
    ! push_shares_input "$push_owner" "$push_child" || push_kill_tree "$push_child"
    push_signal KILL "$push_child"
  done
  for push_child in $push_children; do
    while push_is_script "$push_child" && [ $((push_tries -= 1)) -gt 0 ]; do sleep 0.05; done
    ! push_is_script "$push_child" || push_kill_tree "$push_child"
  done
  kill -s KILL "$push_owner" || :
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

# shellcheck shell=sh disable=SC2154,SC3043,SC3067
# The host's lock. Whoever wants it writes a file of its own and then looks for anybody else's.
# Of two who do so at once, at least one sees the other and withdraws. A file counts only while
# its shell lives, so no lock ever has to be broken.
#
# A lock file is one line: SHELL-STAMP DEADLINE HOLDER, with DEADLINE in seconds since boot.
# It is overwritten in place, so that it is never seen empty.
#
# Other users cannot read the state folder, so the lock has a public copy in a folder that anybody
# may write to. The copy goes on with the state folder's path, and with a line for the runner of
# each command. Anybody can forge one, so it never leads to a signal.

push_held='' push_public=''
push_public_folders='/run/lock /dev/shm'
trap '[ -z "$push_held" ] || push_unlock "$push_held"' EXIT

# push_lock TOKEN SECONDS HOLDER
# Fails with 1 and prints the holder if the lock is taken, and with 4 if it cannot be written.
push_lock() {
  push_uncontested "$1" || return 1
  push_held=$1 push_lease=$2 push_held_by=$3
  push_have_folder
  if ! push_renew; then
    push_unlock "$1"
    return 4
  fi
  push_uncontested "$1" && push_remove_temporaries && return
  push_unlock "$1"
  return 1
}

# Takes the place of the serving shell's own. The list outlasts a lost link, as the files must.
push_note_temporaries() {
  [ -z "$push_held" ] || [ ! -O "$push_folder" ] || printf '%s\0' "$@" >>"$push_folder/staged.$push_held" || :
} 2>/dev/null

# Removes the temporary files of runs that were cut short.
push_remove_temporaries() {
  local push_path
  for push_path in "$push_folder"/staged.*; do
    { [ -O "$push_path" ] && [ "${push_path##*.}" != "$push_held" ]; } || continue
    xargs -0 rm -rf -- <"$push_path"
    rm -f "$push_path"
  done
  return 0
} >/dev/null 2>&1

# For a run that has ended, and so has put its temporary files in place or removed them.
push_give_up_lock() {
  push_unlock "$1" "$push_folder/staged.$1"
}

# Takes the place of the serving shell's own, which does nothing. One of the two files is enough.
push_renew() {
  local push_now push_status=1
  [ -n "$push_held" ] || return 0
  push_read_clock
  push_expiry=$((push_now + push_lease))
  ! push_publish 2>/dev/null || push_status=0
  [ -O "$push_folder" ] && push_lock_line "$push_self" 1<>"$push_folder/lock.$push_held" && return
  return "$push_status"
}

# Padded, so that overwriting it spares the lines behind it.
push_lock_line() {
  printf '%-80s %s\n' "$1 $push_expiry" "$push_held_by"
}

# A new copy gets a name that nobody can have put a link under.
push_publish() {
  local push_place push_random
  push_is_own_file "$push_public" && push_lock_line "$push_self" 1<>"$push_public" && return
  read -r push_random </proc/sys/kernel/random/uuid
  for push_place in $push_public_folders; do
    push_public=$push_place/push-lock.${push_random%%-*}.$push_held
    [ -w "$push_place" ] && (
      umask 022
      set -C
      { push_lock_line "$push_self" && printf '%s\n' "$push_folder"; } >"$push_public"
    ) && return
    ! push_is_own_file "$push_public" || rm -f "$push_public"
  done
  push_public=''
  return 1
}

push_is_own_file() {
  [ ! -h "$1" ] && [ -O "$1" ]
}

# Takes the place of the serving shell's own. Another user cannot end a shell whose lock has
# expired, and goes ahead beside it. So such a shell ends itself before it serves a late request.
push_confirm_lock() {
  local push_now
  [ -n "$push_held" ] || return 0
  push_read_clock
  [ "$push_now" -gt "$push_expiry" ] || return 0
  push_renew
  push_uncontested "$push_held" || exit 75
} >/dev/null 2>&1

# Takes the place of the serving shell's own.
push_publish_runner() {
  ! push_is_own_file "$push_public" || echo "$1" >>"$push_public"
}

# push_unlock TOKEN [FILE]: FILE is removed too. The public copy stays while one of its commands runs.
push_unlock() {
  [ "$1" = "$push_held" ] || return 0
  if push_is_own_file "$push_public" && push_any_alive <"$push_public"; then
    push_lock_line - 1<>"$push_public"
    push_public=''
  fi
  rm -f "$push_folder/lock.$1" ${2:+"$2"} ${push_public:+"$push_public"}
  push_held='' push_public=''
} 2>/dev/null

# Shells are looked at before processes: once a shell is seen dead, all its processes have their records.
push_uncontested() {
  local push_path push_place
  for push_path in "$push_folder"/lock.*; do
    [ "$push_path" != "$push_folder/lock.$1" ] || continue
    [ ! -s "$push_path" ] || ! push_lock_counts "$push_path" || return 1
  done
  for push_path in "$push_folder"/job.*-*.1; do
    [ -s "${push_path%.1}" ] || continue
    ! push_record_counts "$1" <"${push_path%.1}" || return 1
  done
  for push_place in $push_public_folders; do
    for push_path in "$push_place"/push-lock.*; do
      { [ "${push_path##*.}" != "$1" ] && [ ! -h "$push_path" ] && [ -f "$push_path" ]; } || continue
      # shellcheck disable=SC2094  # it only removes the file
      ! push_public_counts "$push_path" <"$push_path" || return 1
    done
  done
} 2>/dev/null

# Reads a public copy. One user's runs with different state folders do not exclude each other.
push_public_counts() {
  local push_owner push_deadline push_name push_scope push_now push_why
  { read -r push_owner push_deadline push_name && read -r push_scope; } || return
  case $push_owner$push_deadline in *[!0-9a-f:-]*) return 1 ;; esac
  case $push_deadline in *[!0-9]*) return 1 ;; esac
  push_read_clock
  if push_alive "$push_owner" &&
    { [ "$push_now" -le "$push_deadline" ] || ! push_awaits_controller "$push_pid"; }; then
    push_why="process ${push_owner%%:*}"
  elif push_any_alive; then
    push_why="its command still runs, under process $push_pid"
  else
    ! { [ "$push_euid" = 0 ] || push_is_own_file "$1"; } || rm -f "$1"
    return 1
  fi
  [ "$push_scope" = "$push_folder" ] || { ! push_is_own_file "$1" && [ -e "$1" ]; } || return
  printf '%s (%s on the host, by %s)\n' "$push_name" "$push_why" "$1"
}

# Whether one of the lines that it reads is the stamp of a living process.
push_any_alive() {
  local push_runner
  while read -r push_runner; do
    case $push_runner in
      *[!0-9a-f:-]*) ;;
      *) ! push_alive "$push_runner" || return 0 ;;
    esac
  done
  return 1
}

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
  push_is_childless "$1" && push_identify "$1" && [ "$push_state" = S ] && push_is_childless "$1"
}

# An idle shell leaves its dead children unreaped.
push_is_childless() {
  push_find_children "$1" || return
  for push_child in $push_children; do ! push_identify "$push_child" || return 1; done
}

# Reads a process's record, which begins with "holder TOKEN HOLDER" and has a line "runner STAMP".
push_record_counts() {
  local push_token push_name push_key push_runner
  { read -r _ push_token push_name && [ -n "$push_token" ] && [ "$push_token" != "$1" ]; } || return
  while read -r push_key push_runner && [ "$push_key" != runner ]; do :; done
  push_alive "$push_runner" &&
    printf '%s (its command still runs, under process %s on the host)\n' "$push_name" "$push_pid"
}

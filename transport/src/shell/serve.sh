# shellcheck shell=sh disable=SC2034,SC2154,SC3043
# What every serving shell is told first. The controller has set push_mark and push_folder.
# Descriptors 4 to 9 and the names that begin with push_ are taken.

# One write, so that frames of detached processes can land anywhere in other output.
push_frame() {
  printf '%s%s\n' "$push_mark" "$1"
}

# Sets push_pid, push_state, and push_stamp to what tells this process from any other, on any boot.
# Fails for a process that is gone.
push_identify() {
  local push_line
  read -r push_line <"/proc/$1/stat" || return
  push_pid=${push_line%% *}
  # shellcheck disable=SC2086  # split into the fields that follow the process's name
  set -- ${push_line##*) }
  push_stamp=$push_pid:${20}:$push_boot push_state=$1
  [ "$1" != Z ]
}

push_alive() {
  push_identify "${1%%:*}" 2>/dev/null && [ "$push_stamp" = "$1" ]
}

# push_signal SIGNAL GROUP. BusyBox's kill does not know "--", and dash's needs it.
push_signal() {
  kill -s "$1" -- "-$2" || kill -s "$1" "-$2"
} 2>/dev/null

push_have_folder() {
  # shellcheck disable=SC2174  # only the last folder is ours
  [ -d "$push_folder" ] || mkdir -p -m 700 "$push_folder" || return
  # shellcheck disable=SC3067  # every sh in use has -O
  [ -O "$push_folder" ] && return
  echo "$push_folder belongs to another user"
  return 1
}

push_hello() {
  local push_key push_value push_uid push_gid push_user push_home push_login
  while read -r push_key _ push_value _; do
    case $push_key in
      Uid:) push_uid=$push_value ;;
      Gid:) push_gid=$push_value && break ;;
    esac
  done </proc/self/status
  while IFS=: read -r push_user _ push_value _ _ push_home push_login; do
    [ "$push_value" != "$push_uid" ] || break
  done </etc/passwd
  push_login=${SHELL:-${push_login:-/bin/sh}}
  export HOME="${HOME:-${push_home:-/}}"
  cd "$HOME" 2>/dev/null || cd / || exit

  # Commands are written for sh, so fish and the C shells don't get to read them.
  case ${push_login##*/} in
    sh | ash | bash | dash | ksh | ksh93 | mksh | zsh) push_shell=$push_login ;;
    *) push_shell=/bin/sh ;;
  esac
  [ "$push_uid" != 0 ] || : "${push_folder:=/var/lib/push}"
  : "${push_folder:=${XDG_STATE_HOME:-$HOME/.local/state}/push/host}"
  case $push_folder in /*) ;; *) push_folder=$HOME/${push_folder#\~/} ;; esac
  push_euid=$push_uid

  if ! read -r push_boot </proc/sys/kernel/random/boot_id || ! push_identify self; then
    echo 'push needs Linux, with /proc mounted'
    exit 1
  fi
  push_self=$push_stamp
  push_frame hello
  printf '%s\0' "$push_self" "$push_uid" "$push_gid" "${push_user:-${LOGNAME:-$USER}}" "$HOME" "$push_login"
  umask
  push_frame identity
}

push_begin() {
  push_stopped='' push_count=0 push_failures='' push_has_run='' push_deadline='' push_journal_id=''
  push_confirm_lock
}

# A request sets push_decisive for each script whose failure ends it.
push_reply() {
  push_frame "reply $1"
  [ "$1" = 0 ] || push_stopped=$push_decisive push_failures="$push_failures $push_count=$1"
  push_count=$((push_count + 1)) push_last_status=$1
}

# Notes how far the request has got, in a file that is removed like a process's. If that
# fails the request ends, so that a missing note always means that nothing was begun.
push_journal() {
  [ -z "$push_stopped" ] || return 0
  push_journal_id=$1
  push_have_folder && echo "$push_count$push_failures" >>"$push_folder/job.$1.1" && return
  push_frame 'reply -1'
  push_stopped=y
} 2>/dev/null

push_do() {
  [ -z "$push_stopped" ] || return 0
  "$@" </dev/null
  push_reply $?
}

push_not() {
  ! "$@"
}

# push_same TEXT SCRIPT...: TEXT is what the script must print, a space, and its status.
push_same() {
  [ "$(shift && "$@" 2>&1; echo " $?")" = "$1" ]
} 2>/dev/null

# push_all TEXT...: runs the texts side by side, and succeeds if all do.
push_all() {
  local push_own="$1" push_text push_others='' push_status=0
  shift
  for push_text; do
    eval "$push_text" &
    push_others="$push_others $!"
  done
  eval "$push_own" || push_status=1
  for push_text in $push_others; do wait "$push_text" || push_status=1; done
  return "$push_status"
} >/dev/null 2>&1

# The first argument is the input, as a format for printf.
push_do_inline() {
  [ -z "$push_stopped" ] || return 0
  # shellcheck disable=SC2059,SC2217  # only push_take may hold the shell's input
  printf "$1" </dev/null 2>/dev/null | { shift && "$@"; }
  push_reply $?
}

# The first argument is the size of the input, which follows once the controller has seen
# the frame: a shell reads its script ahead, and would swallow what came sooner.
push_do_streamed() {
  if [ -n "$push_stopped" ]; then
    push_frame skip
    return
  fi
  push_taken=''
  trap 'push_taken=y' USR1
  push_frame ready
  push_take "$1" 2>/dev/null | {
    shift
    ("$@")
    push_status=$?
    cat >/dev/null
    exit "$push_status"
  }
  push_status=$?
  # What was not taken would be read as requests.
  [ -n "$push_taken" ] || exit 74
  push_reply "$push_status"
}

# Copies exactly so many bytes. No request can renew the lock meanwhile, so each slice does,
# and slices are sized to take a second or two.
push_take() {
  local push_left=$(($1 / 65536)) push_slice=16 push_now push_then
  while [ "$push_left" -gt 0 ]; do
    [ "$push_slice" -le "$push_left" ] || push_slice=$push_left
    push_read_clock
    push_then=$push_now
    dd bs=65536 count="$push_slice" iflag=fullblock || return
    push_renew
    push_read_clock
    push_left=$((push_left - push_slice))
    push_slice=$((push_now - push_then < 2 ? push_slice * 2 : push_slice / 2 + 1))
  done
  [ $(($1 % 65536)) = 0 ] || dd bs=$(($1 % 65536)) count=1 iflag=fullblock || return
  kill -s USR1 $$
}

# lock.sh replaces these four.
push_note_temporaries() { :; }
push_renew() { :; }
push_confirm_lock() { :; }
push_publish_runner() { :; }

# Sets push_now to the seconds since boot.
push_read_clock() {
  read -r push_now _ </proc/uptime
  push_now=${push_now%.*}
}

exec 2>&1
push_locale=${LC_ALL-}
export LC_ALL=C
for push_entry in /usr/local/sbin /usr/local/bin /usr/sbin /usr/bin /sbin /bin; do
  case :$PATH: in *:$push_entry:*) ;; *) PATH=${PATH:+$PATH:}$push_entry ;; esac
done
# Below level 2, bash takes itself for the shell that sshd started, and reads .bashrc again.
export PATH SHLVL=2
push_hello

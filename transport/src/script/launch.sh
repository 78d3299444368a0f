# shellcheck shell=sh disable=SC2154,SC3043
# Starting a user's command. The functions that take a COMMAND take these words:
#   CWD USER GROUP SECONDS SETUP PROGRAM ARGUMENT...
# Empty words mean the default; an empty PROGRAM is the user's own shell. SETUP is shell text
# that sets the environment and umask. These functions change the shell: call them in a subshell.

# Found now, because SETUP may replace PATH.
push_locate_setsid() {
  local push_entry IFS=:
  push_setsid=setsid
  for push_entry in $PATH; do
    [ ! -x "$push_entry/setsid" ] || { push_setsid=$push_entry/setsid && return; }
  done
}
push_locate_setsid

# Run as the other user, so that nothing from that user's profile is ever read by root.
# shellcheck disable=SC2016
push_as_user='
  eval "$("$0" -l -c "exec /bin/sh -c \"export -p\" >&3" 3>&1 >/dev/null 2>&1 </dev/null)"
  eval "unset PUSH_SETUP; $PUSH_SETUP"
  exec "$@"'

# In a subshell, $$ is still the serving shell's.
push_own_pid() {
  for push_pid in /proc/self/task/*; do push_pid=${push_pid##*/}; done
}

push_refuse() {
  printf '%s\n' "$1"
  exit 125
}

# push_prepare COMMAND: enters its folder, or says why it cannot start and exits.
push_prepare() {
  push_home=$HOME push_become=''
  [ -z "$2$3" ] || push_prepare_user "${2:-$(id -un)}" "$3"
  if [ -n "$1" ]; then
    CDPATH='' cd -P -- "$1" 2>/dev/null || push_refuse "cannot enter the folder $1"
  else
    cd "$push_home" 2>/dev/null || cd / || exit
  fi
  case $6 in
    /*) { [ -f "$6" ] && [ -x "$6" ]; } || push_refuse "$6 is not an executable file" ;;
  esac
}

push_prepare_user() {
  local push_account push_uid
  # BusyBox has no getent, and musl's takes no "--".
  case $1 in -*) push_refuse "there is no user $1" ;; esac
  push_account=$(getent passwd "$1" 2>/dev/null) || push_account=$(push_find_user "$1" </etc/passwd) ||
    push_refuse "there is no user $1"
  push_uid=${push_account#*:*:}
  [ "${push_uid%%:*}" != "$push_euid" ] || [ -n "$2" ] || return 0
  [ "$push_euid" = 0 ] || push_refuse "only root can run a command as $1${2:+:$2}"
  push_become=${push_account%%:*} push_home=${push_account%:*}
  push_home=${push_home##*:}
  [ -n "$2" ] || return 0
  command -v runuser >/dev/null || push_refuse "running as the group $2 needs runuser"
  getent group "$2" >/dev/null || push_refuse "there is no group $2"
}

push_find_user() {
  local push_line
  while IFS= read -r push_line || [ -n "$push_line" ]; do
    [ "${push_line%%:*}" != "$1" ] || { printf %s "$push_line" && return; }
  done
  return 1
}

# push_launch COMMAND: becomes the command, as the leader of a new session.
push_launch() {
  if [ -n "$4" ]; then
    push_identify self
    (push_alarm "$4" </dev/null >/dev/null 2>&1 &)
  fi
  push_group=$3 push_setup=$5 push_program=$6
  shift 6
  case ${push_program:-$push_shell} in
    "$push_program") set -- "$push_program" "$@" ;;
    */zsh) set -- "$push_shell" -f "$@" ;;
    *) set -- "$push_shell" "$@" ;;
  esac
  if [ -n "$push_locale" ]; then LC_ALL=$push_locale; else unset LC_ALL; fi
  [ -z "$push_become" ] || push_launch_as_user "$@"
  eval "$push_setup"
  exec "$push_setsid" "$@"
}

push_launch_as_user() {
  export PUSH_SETUP="$push_setup" HOME="$push_home" USER="$push_become" LOGNAME="$push_become"
  command -v runuser >/dev/null ||
    exec "$push_setsid" su -s /bin/sh -c "$push_as_user" -- "$push_become" "$push_shell" "$@"
  set -- -- /bin/sh -c "$push_as_user" "$push_shell" "$@"
  if [ -n "$push_group" ]; then
    for push_value in $(id -Gn -- "$push_become" 2>/dev/null); do
      # runuser takes groups only by name.
      case $push_value in *[!0-9]*) set -- -G "$push_value" "$@" ;; esac
    done
    set -- -g "$push_group" "$@"
  fi
  exec "$push_setsid" runuser -u "$push_become" "$@"
}

# Kills the process in push_stamp, and its group, after the given time, such as 2.500.
# It sleeps in steps so as not to outlive that process for long.
push_alarm() {
  local push_target="$push_stamp" push_left="${1%.*}"
  [ "${1#*.}" = 000 ] || sleep "0.${1#*.}"
  while [ "$push_left" -gt 0 ] && push_alive "$push_target"; do
    sleep 1
    push_left=$((push_left - 1))
  done
  ! push_alive "$push_target" || push_signal KILL "$push_pid"
}

# push_check COMMAND: only its exit status.
push_check() {
  (
    push_prepare "$@"
    exec >/dev/null 2>&1
    push_launch "$@"
  )
  # Without a second command, dash would silence only the subshell, and not its own "Killed".
  return $?
} 2>/dev/null

push_check_refused() (
  push_refuse "$1"
)

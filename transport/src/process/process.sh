# shellcheck shell=sh disable=SC2034,SC2154,SC3043
# Detached processes. Each has three helpers, none of them a child of the serving shell: a runner
# that waits for the command, and a drain for each of its two output pipes.
#
# Descriptors: 4 the stderr pipe, 5 the record, 6 the stdout pipe, 7 the answer to
# push_start, 8 the channel, 9 the file that a drain writes.

push_awaited='' push_timer=''

# push_start ID KEEP LIMIT UMASK HOLDER INPUT COMMAND
# KEEP is "record" to keep the result on disk until push_remove, "relay" to only send it, or
# "discard". LIMIT bounds each stream, in blocks of 512 bytes. UMASK is this shell's, which it
# cannot learn without a fork. HOLDER is the lock's, if any. INPUT is a format for printf.
# Fails with 3 if the process was started before, with 4 if there is no room, with 125 if refused.
push_start() {
  local push_answer push_status
  { push_answer=$(push_supervise "$@"); } 8>&1 2>/dev/null
  push_status=$?
  [ "$push_answer" != started ] || return 0
  printf %s "$push_answer"
  return "$push_status"
}

# push_run_briefly ID KEEP LIMIT UMASK HOLDER INPUT COMMAND: like push_start, but succeeds only if
# the command does, and within a moment. This shell answers nothing while it waits, so it fails
# with 2, and starts nothing, once its request has spent two seconds.
push_run_briefly() {
  local push_now push_awaited=y push_has_ended='' push_line
  read -r push_now _ </proc/uptime
  push_now=$((${push_now%.*} * 100 + 1${push_now#*.}))
  [ "$push_now" -lt "${push_deadline:=$((push_now + 200))}" ] || return 2
  push_has_run=y
  trap 'push_has_ended=y' URG
  push_start "$@" && push_await_briefly
  trap - URG
  [ ! -e "$push_folder/job.$1" ] || while read -r push_line; do
    [ "$push_line" != 'exit 0' ] || return 0
  done <"$push_folder/job.$1"
  return 1
} 2>/dev/null

# Waits for the runner's signal. Commands share one timer, so most of them start no process for it.
# Each gets what is left of that timer, and a whole one.
push_await_briefly() {
  for _ in ${push_timer:+rest} whole; do
    [ -z "$push_has_ended" ] || return 0
    if [ -z "$push_timer" ]; then
      sleep 0.4 >/dev/null &
      push_timer=$!
    fi
    wait "$push_timer"
    [ $? -gt 128 ] && [ -n "$push_has_ended" ] || push_timer=''
  done
}

push_supervise() {
  push_id=$1 push_keep=$2 push_limit=$3 push_umask=$4 push_holder=$5 push_input=$6
  push_record=$push_folder/job.$1
  shift 6
  [ ! -e "$push_record" ] || exit 3
  push_prepare "$@"
  exec 5>/dev/null
  [ "$push_keep" != record ] || push_claim
  trap '' HUP PIPE XFSZ
  exec 7>&1 >/dev/null

  # A command started with & would ignore SIGINT and SIGQUIT for good. So this pipeline runs
  # in the foreground, and its last process ends the shell that waits for it.
  # A pipe has both ends wherever it is opened again, so one pipeline serves both streams.
  push_own_pid
  push_drain_stderr | push_run "$@" | push_drain_stdout
}

# Writing a first byte to each file proves that there is room for short output.
push_claim() {
  push_have_folder || exit 4
  umask 077
  set -C
  if ! true >"$push_record"; then
    [ ! -e "$push_record" ] || exit 3
    exit 4
  fi
  set +C
  if ! echo >"$push_record.1" || ! echo >"$push_record.2" ||
    ! printf 'holder %s\n' "$push_holder" >>"$push_record"; then
    rm -f "$push_record" "$push_record.1" "$push_record.2"
    exit 4
  fi
  exec 5>>"$push_record"
  umask "$push_umask"
}

push_announce() {
  echo "$1" >&5
  push_frame "process $push_id $1" >&8
}

push_run() {
  # Its input stays open, so that the pipe has a reader even before the drain is ready.
  exec 6>&1 4>/proc/self/fd/0 >/dev/null
  echo >&4
  push_identify self
  echo "runner $push_stamp" >&5
  [ -z "$push_holder" ] || [ "$push_keep" = discard ] || push_publish_runner "$push_stamp"
  echo started >&7
  exec 7>&-
  push_frame "process $push_id runner $push_stamp" >&8
  if [ -n "$push_input" ]; then
    # The feeder is not waited for: a daemon may hold the input and never read it.
    # shellcheck disable=SC2059
    { exec 4>&- 6>&- && printf "$push_input" & } | push_become_command "$@"
  else
    (push_become_command "$@") </dev/null
  fi
  push_status=$?
  # All that the command wrote comes before these marks, whoever else still holds the pipes.
  printf '</%s>' "$push_id" >&6
  printf '</%s>' "$push_id" >&4
  push_announce "exit $push_status"
  # Whoever does not listen for this signal ignores it.
  [ -z "$push_awaited" ] || kill -s URG $$
}

push_become_command() {
  push_own_pid
  push_announce "pid $push_pid"
  [ "$push_keep" = discard ] || exec >&6 2>&4
  exec 4>&- 5>&- 6>&- 8>&-
  trap - HUP PIPE XFSZ
  push_launch "$@"
}

push_drain_stdout() {
  kill -s KILL "$push_pid"
  push_drain 1
}

# It keeps its own end for writing until the runner has one, or it would find the pipe closed.
push_drain_stderr() {
  exec </proc/self/fd/1 7>&-
  read -r _
  push_drain 2
}

# Copies one stream, up to the limit, and from then on throws it away.
push_drain() {
  exec 7>&- >/dev/null
  cd / || exit
  if [ "$push_keep" = record ]; then
    push_own_pid
    echo "drain $1 $push_pid" >&5
    ulimit -f "$push_limit"
    command exec 9>>"$push_record.$1" && cat >&9 && { push_deliver "$1" >&8 || :; }
  else
    push_relay "$1"
  fi && { push_frame "process $push_id drained $1" >&8; exit; }
  push_announce "cut $1"
  exec cat 5>&- 8>&- 9>&-
}

push_relay() {
  local push_hex push_left=$((push_limit * 512))
  while [ "$push_left" -gt 0 ]; do
    push_hex=$(dd bs=65536 count=1 | od -An -v -tx1) || return
    [ -n "$push_hex" ] || return 0
    push_send_hex "$1" "$push_hex" || return
    push_left=$((push_left - ${#push_hex} * 16 / 49))
  done
  return 1
}

# Short text goes to the controller unasked, which saves a round trip and costs no fork. The
# size tells it whether that was all: read drops NULs, and a long frame could be split.
push_deliver() {
  local push_size push_line=''
  read -r _ push_size </proc/self/fdinfo/9
  [ "$push_size" -gt 4096 ] || while IFS='' read -r push_line && [ ${#push_line} -lt 900 ]; do
    push_frame "process $push_id line $1 $push_line"
  done <"$push_record.$1"
  [ ${#push_line} -ge 900 ] || push_frame "process $push_id last $1 $push_size $push_line"
}

# Sends lines of hexadecimal digits in frames that are short enough to be written whole.
push_send_hex() {
  local push_line push_data='' IFS='
'
  for push_line in $2; do
    push_data=$push_data$push_line
    [ ${#push_data} -ge 800 ] || continue
    push_frame "process $push_id hex $1 $push_data" || return
    push_data=''
  done >&8
  push_frame "process $push_id hex $1 $push_data" >&8
}

# push_report ID RUNNER: repeats what the process's record says. Fails if its runner is gone.
push_report() {
  local push_key push_value push_status=1
  ! push_alive "$2" || push_status=0
  [ ! -e "$push_folder/job.$1" ] || while read -r push_key push_value; do
    [ "$push_key" != runner ] || ! push_alive "$push_value" || push_status=0
    case $push_key in runner | pid | exit | cut) push_frame "process $1 $push_key $push_value" ;; esac
  done <"$push_folder/job.$1"
  return "$push_status"
}

# push_list PREFIX...: the ids that go on with one of these after their day.
push_list() {
  local push_prefix push_path
  for push_prefix; do
    for push_path in "$push_folder"/job.*-"$push_prefix"*.1; do
      push_path=${push_path%.1}
      [ ! -e "$push_path" ] || echo "${push_path##*/job.}"
    done
  done
}

# push_collect ID STREAM
push_collect() {
  cat "$push_folder/job.$1.$2"
}

# Prints the last whole line, if there is one.
push_read_journal() {
  local push_line push_last=''
  [ ! -e "$push_folder/job.$1.1" ] || while read -r push_line; do push_last=$push_line; done <"$push_folder/job.$1.1"
  echo "$push_last"
}

# push_release ID: for a process whose pipes a daemon holds. Without their cat, the drains turn
# to throwing output away.
push_release() {
  local push_key push_stream push_drainer push_child push_children
  while read -r push_key push_stream push_drainer; do
    [ "$push_key" = drain ] || continue
    push_find_children "$push_drainer"
    for push_child in $push_children; do
      # shellcheck disable=SC3013  # every sh in use has -ef
      [ ! "/proc/$push_child/fd/1" -ef "$push_folder/job.$1.$push_stream" ] || kill -s KILL "$push_child"
    done
  done <"$push_folder/job.$1"
}

# push_remove DAY ID...: removes these processes' records, and those from before DAY that nobody
# came back for. An id begins with the day on which it was made.
push_remove() {
  local push_before="$1" push_path push_day
  shift
  for push_path; do
    shift
    set -- "$@" "$push_folder/job.$push_path" "$push_folder/job.$push_path.1" "$push_folder/job.$push_path.2"
  done
  for push_path in "$push_folder"/job.*-*.1; do
    push_day=${push_path##*/job.}
    if [ "${push_day%%-*}" -lt "$push_before" ] && ! push_report "${push_day%.1}" '' >/dev/null; then
      set -- "$@" "${push_path%.1}" "$push_path" "${push_path%.1}.2"
    fi
  done 2>/dev/null
  rm -f "$@"
}

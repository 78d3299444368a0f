# shellcheck shell=sh disable=SC2154,SC3043
# A user's guard. The serving shell waits for it, but through a runner that outlives that shell and
# keeps the exit status. So a lost link never makes it run twice.

# push_guard COMMAND: only its exit status. A request's guards share one record, under the id of its
# journal. A line there that ends in "guard" says that the record is that script's.
push_guard() {
  local push_record="$push_folder/job.$push_journal_id"
  if [ -z "$push_journal_id" ]; then
    push_check "$@"
    return
  fi
  (
    trap '' HUP
    # Blanked in place, as ext4 flushes a file that was truncated.
    printf '%160s' '' 1<>"$push_record"
    command exec 5<>"$push_record"
    push_identify self
    printf 'holder \nrunner %s\n' "$push_stamp" >&5
    echo "$push_count$push_failures guard" >>"$push_record.1"
    # From here on, push_fence spares this process.
    exec 9</dev/null
    (push_become_guard "$@")
    push_status=$?
    echo "exit $push_status" >&5
    exit "$push_status"
  ) >/dev/null
} 2>/dev/null

push_become_guard() {
  push_own_pid
  echo "pid $push_pid" >&5
  exec 5>&- 9<&-
  trap - HUP
  push_prepare "$@"
  push_launch "$@"
}

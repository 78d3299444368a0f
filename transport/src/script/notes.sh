# shellcheck shell=sh disable=SC2154,SC3043
# Notes that outlive a run. Each is a file named note.VERSION.DIGEST, of which the first line counts.

push_notes_list() {
  local push_path push_text
  for push_path in "$push_folder"/note.*; do
    [ -s "$push_path" ] || continue
    read -r push_text <"$push_path" && echo "${push_path##*/note.} $push_text"
  done
  return 0
}

# push_notes_put FILE TEXT. In place, so that a note that is there is never seen empty.
push_notes_put() {
  push_have_folder && echo "$2" 1<>"$push_folder/note.$1"
}

push_notes_remove() {
  [ ! -e "$push_folder/note.$1" ] || rm -f "$push_folder/note.$1"
}

# shellcheck shell=sh disable=SC2154
# push_read_on ID STREAM OFFSET BLOCKS: what a process has written past OFFSET, in blocks of 64 KiB.
push_read_on() {
  dd if="$push_folder/job.$1.$2" bs=65536 iflag=skip_bytes skip="$3" count="$4" 2>/dev/null
}

# Prints the free blocks where the records are, and the size of a block.
push_free_space() {
  push_have_folder && stat -f -c '%a %S' "$push_folder"
} 2>/dev/null

# shellcheck shell=sh

say() {
  printf %s "$1"
  return "$2"
}

own_pid() {
  echo $$
}

count_and_die() {
  echo >>"$1"
  kill -s KILL $$
}

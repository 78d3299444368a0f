# shellcheck shell=sh

say() {
  printf %s "$1"
  return "$2"
}

own_pid() {
  echo $$
}

note() {
  printf '%s ' "$2" >>"$1"
}

die_the_first_time() {
  ! grep -q died "$1" || return 0
  note "$1" died
  kill -s KILL $$
}

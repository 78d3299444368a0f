#!/bin/sh
# switch.sh out|in SERVER...
# Takes servers out and waits until their last requests are answered, or puts them back in.
set -eu

ask() {
  echo "$1" | socat - /run/haproxy/admin.sock
}

# The server's open sessions and its status, such as "0 MAINT".
standing() {
  ask 'show stat' | awk -F, -v server="$1" '$1 == "web" && $2 == server { print $5, $18 }'
}

case $1 in
  out) state=maint settled='^0 MAINT' ;;
  in) state=ready settled=' UP$' ;;
  *) exit 64 ;;
esac
shift
for server; do
  complaint=$(ask "set server web/$server state $state")
  [ -z "$complaint" ] || { echo "$complaint" >&2 && exit 1; }
done
for server; do
  until standing "$server" | grep -q "$settled"; do sleep 0.2; done
done

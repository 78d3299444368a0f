#!/bin/sh
# The work of site.sls as one script that runs on the host: what it costs with no round trips.
set -eu

# put PATH MODE: writes stdin to PATH, and fails if it was there already.
put() {
  new=$(cat)
  [ "$(cat "$1" 2>/dev/null)" != "$new" ] || return 1
  printf '%s\n' "$new" >"$1.new"
  chmod "$2" "$1.new"
  case $1 in /etc/sudoers.d/*) visudo -qcf "$1.new" || exit ;; esac
  mv "$1.new" "$1"
}

dpkg-query -W bash coreutils cron git gzip sed sudo tar unzip zip >/dev/null
mkdir -p /etc/stack
put /etc/stack/facts 644 <<END || true
$(dpkg-query -Wf '${Package}=${Version}\n' bash git)
kernel=$(uname -r)
cron=$(systemctl show -p LoadState --value cron)
root=$(getent passwd root | cut -d: -f6)
END
for line in 'UMASK 027' 'PASS_MAX_DAYS 365' 'LOGIN_RETRIES 3'; do
  grep -qx "$line" /etc/login.defs || sed -i "s/^${line% *}\s.*/$line/" /etc/login.defs
done
grep -q database /etc/hosts || echo '127.0.9.1 database' >>/etc/hosts
date +%s >/run/stack.stamp

getent group operators >/dev/null || groupadd operators
for name in ops1 ops2 ops3 ops4 ops5 ops6 ops7 ops8; do
  id "$name" >/dev/null 2>&1 || useradd -m -s /bin/bash -G operators "$name"
  [ -d "/home/$name/.ssh" ] || install -d -m700 -o "$name" "/home/$name/.ssh"
  keys=/home/$name/.ssh/authorized_keys
  if echo "ssh-ed25519 AAAA$name" | put "$keys" 600; then chown "$name" "$keys"; fi
  grep -q STACK_ROLE "/home/$name/.profile" || echo 'export STACK_ROLE=operator' >>"/home/$name/.profile"
  echo "$name ALL=(ALL) ALL" | put "/etc/sudoers.d/$name" 440 || true
done

for name in shop search billing mail images reports; do
  user=app-$name home=/srv/stack/$name action=start
  id "$user" >/dev/null 2>&1 || useradd -r "$user"
  [ -d "$home/data" ] || install -d -o "$user" "$home" "$home/log" "$home/data"
  if echo "host = $(hostname)" | put "$home/app.conf" 644; then action=restart; fi
  [ -e "$home/data/key" ] || od -An -N16 -tx1 /dev/urandom >"$home/data/key"
  runuser -u "$user" -- sh -c "grep -qsx version=2 $home/data/schema || echo version=2 >>$home/data/schema"
  if printf '%s\n' '[Service]' "User=$user" 'ExecStart=/bin/sleep infinity' '[Install]' 'WantedBy=multi-user.target' |
    put "/etc/systemd/system/$user.service" 644; then systemctl daemon-reload; fi
  systemctl -q is-enabled "$user" || systemctl -q enable "$user"
  systemctl "$action" "$user"
  crontab -lu "$user" 2>/dev/null | grep -q "$home/log" || echo "1 3 * * * find $home/log -mtime +7 -delete" | crontab -u "$user" -
  systemctl -q is-active "$user"
done

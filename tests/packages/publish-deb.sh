# shellcheck shell=sh
# As publish-rpm.sh, for apt. It first hides the packages and repositories that the host came with.
set -e
if [ ! -d /srv/repo ]; then
  rm -rf /etc/apt/sources.list /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/* /var/lib/apt/lists/* \
    /var/lib/dpkg/status* /var/lib/dpkg/triggers/* /var/lib/apt/extended_states
  : >/var/lib/dpkg/status
  mkdir /srv/repo
fi
cd /srv/repo
for package in "$@"; do
  name=${package%=*} version=${package#*=}
  mkdir -p "/tmp/build/$package/DEBIAN"
  {
    printf '%s\n' "Package: $name" "Version: $version" 'Architecture: all' 'Maintainer: Lab <lab@example.test>'
    [ "$name" != app ] || echo 'Depends: lib'
    echo 'Description: tiny'
  } >"/tmp/build/$package/DEBIAN/control"
  dpkg-deb -Znone --build "/tmp/build/$package" "$name-$version.deb"
done
for file in *.deb; do
  [ -e "$file" ] || continue
  dpkg-deb --field "$file"
  printf '%s\n' "Filename: ./$file" "Size: $(stat -c %s "$file")" "SHA256: $(sha256sum <"$file" | cut -c-64)" ''
done >Packages

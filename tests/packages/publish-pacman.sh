# shellcheck shell=sh
# As publish-rpm.sh, for pacman, whose repository lists only the last version given of each.
set -e
mkdir -p /srv/repo /tmp/build/index
cd /tmp/build
for package in "$@"; do
  name=${package%=*} version=${package#*=}
  file=$name-$version.pkg.tar
  printf '%s\n' "pkgname = $name" "pkgver = $version" 'arch = any' >.PKGINFO
  [ "$name" != app ] || echo 'depend = lib' >>.PKGINFO
  tar -cf "/srv/repo/$file" .PKGINFO
  rm -rf "index/$name"-*
  mkdir "index/$name-$version"
  {
    printf '%%%s%%\n%s\n\n' FILENAME "$file" NAME "$name" VERSION "$version" ARCH any \
      CSIZE "$(stat -c %s "/srv/repo/$file")" SHA256SUM "$(sha256sum <"/srv/repo/$file" | cut -c-64)"
    [ "$name" != app ] || printf '%%DEPENDS%%\nlib\n\n'
  } >"index/$name-$version/desc"
done
cd index
tar -czf /srv/repo/lab.db -- *

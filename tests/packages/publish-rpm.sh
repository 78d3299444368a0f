# shellcheck shell=sh
# Publishes a tiny package in /srv/repo for each argument, NAME=VERSION-RELEASE. `app` needs `lib`.
set -e
mkdir -p /srv/repo /tmp/build
cd /tmp/build
for package in "$@"; do
  name=${package%=*} version=${package#*=}
  {
    printf '%s\n' "Name: $name" "Version: ${version%-*}" "Release: ${version#*-}"
    printf '%s\n' 'Summary: tiny' 'License: MIT' 'BuildArch: noarch' 'AutoReqProv: no'
    [ "$name" != app ] || echo 'Requires: lib'
    printf '%s\n' '%description' tiny '%files'
  } >"$name-$version.spec"
done
rpmbuild --quiet -bb --define '_rpmdir /srv/repo' --define '_rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.rpm' ./*.spec
createrepo_c --quiet /srv/repo

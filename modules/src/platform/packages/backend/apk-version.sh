# shellcheck shell=sh
# Prints the line with the version of the package file $0.
tar -xzOf "$0" .PKGINFO | grep '^pkgver '

"""Stands in for unzip on a host that has only Python: `list ARCHIVE` or `unpack ARCHIVE`."""

import os
import stat
import sys
import zipfile


def unpack(archive: zipfile.ZipFile) -> None:
    modes = {member: member.external_attr >> 16 for member in archive.infolist()}
    links = [member for member, mode in modes.items() if stat.S_ISLNK(mode)]
    paths = {member: archive.extract(member) for member in modes}
    # Links come last, in place of the files that hold their targets, so nothing goes through one.
    for member, mode in modes.items():
        if mode & 0o777 and not stat.S_ISLNK(mode):
            os.chmod(paths[member], stat.S_IMODE(mode))
    for member in links:
        os.remove(paths[member])
        os.symlink(archive.read(member), paths[member])


def main(action: str, path: str) -> None:
    with zipfile.ZipFile(path) as archive:
        archive.setpassword(os.environb.get(b"PUSH_ZIP_PASSWORD", b""))
        if action == "list":
            sys.stdout.buffer.write("\n".join(archive.namelist()).encode())
        else:
            unpack(archive)


try:
    main(*sys.argv[1:])
except (OSError, RuntimeError, zipfile.BadZipFile) as error:
    sys.exit(str(error))

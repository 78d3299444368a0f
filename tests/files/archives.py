"""Writes the archives for archives.rs into the current folder."""

import io
import stat
import tarfile
import zipfile

OUTSIDE = "/srv/outside"
# A member is a name, a kind, and its content or target.
Members = list[tuple[str, bytes, str]]
FILE, SYMLINK, HARD_LINK = tarfile.REGTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE
ARCHIVES: dict[str, Members] = {
    "good": [
        ("app/bin/run", FILE, "run"),
        ("app/-it's $(x)\nnext", FILE, ""),
        ("app/link", SYMLINK, "bin/run"),
        ("app/away", SYMLINK, OUTSIDE),
    ],
    "dots": [("app/../../../../outside/file", FILE, "bad")],
    "absolute": [(f"{OUTSIDE}/file", FILE, "bad")],
    "through": [("app/link", SYMLINK, OUTSIDE), ("app/link/file", FILE, "bad")],
    "through-relative": [("app/link", SYMLINK, "../../../../outside"), ("app/link/file", FILE, "bad")],
    "link-through": [("app/link", SYMLINK, OUTSIDE), ("app/link/new", SYMLINK, "bad")],
    "hard": [("app/file", HARD_LINK, f"{OUTSIDE}/file")],
    "hard-through": [("app/link", SYMLINK, OUTSIDE), ("app/file", HARD_LINK, "app/link/file")],
    "plain": [("app/file", FILE, "bad")],
}


def write_tar(name: str, members: Members) -> None:
    with tarfile.open(f"{name}.tgz", "w:gz", format=tarfile.GNU_FORMAT) as archive:
        for path, kind, text in members:
            info = tarfile.TarInfo(path)
            info.type, info.mode = kind, 0o750
            if kind == FILE:
                info.size = len(text)
            else:
                info.linkname = text
            archive.addfile(info, io.BytesIO(text.encode()))


def write_zip(name: str, members: Members) -> None:
    with zipfile.ZipFile(f"{name}.zip", "w") as archive:
        for path, kind, text in members:
            info = zipfile.ZipInfo(path)
            info.external_attr = ((stat.S_IFREG if kind == FILE else stat.S_IFLNK) | 0o750) << 16
            archive.writestr(info, text)


for archive_name, archive_members in ARCHIVES.items():
    write_tar(archive_name, archive_members)
    write_zip(archive_name, archive_members)

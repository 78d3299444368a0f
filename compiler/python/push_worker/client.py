"""Takes one message to the host's worker and prints the answer. It starts the worker if need be.

push runs this as a command, so a call survives a lost link and is made at most once. It stands
alone, as it is what unpacks the rest: `python3 -c SOURCE BUNDLE_FOLDER WORKER_FOLDER`.
"""

import os
import socket
import sys

OLDEST_PYTHON = (3, 10)
# The exit status by which push knows an older one.
TOO_OLD = 3


def digest_of(files: "dict[str, bytes]") -> str:
    import hashlib

    digest = hashlib.sha256()
    for name, content in sorted(files.items()):
        digest.update(name.encode() + b"\0" + hashlib.sha256(content).digest())
    return digest.hexdigest()


def is_intact(bundle: str, digest: str) -> bool:
    files = {}
    for folder, _, names in os.walk(bundle):
        for name in names if not folder.endswith("__pycache__") else []:
            with open(os.path.join(folder, name), "rb") as file:
                files[os.path.relpath(file.name, bundle)] = file.read()
    return digest_of(files) == digest


def unpack(archive: str, bundle: str) -> None:
    import shutil
    import tempfile
    import zipfile

    temporary = tempfile.mkdtemp(dir=os.path.dirname(bundle))
    try:
        zipfile.ZipFile(archive).extractall(temporary)
        if not is_intact(temporary, os.path.basename(bundle)):
            sys.exit("Salt's bundle was damaged on its way to the host")
        # Another run may have unpacked it meanwhile.
        if not is_intact(bundle, os.path.basename(bundle)):
            shutil.rmtree(bundle, ignore_errors=True)
            os.rename(temporary, bundle)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
        os.remove(archive)


def start(bundle: str, folder: str) -> bool:
    """False if the bundle must be sent first."""
    import subprocess

    bundles = os.path.dirname(bundle)
    os.makedirs(bundles, 0o700, exist_ok=True)
    for path in (bundles, os.path.dirname(bundles)):
        if os.stat(path).st_uid != os.geteuid() or os.stat(path).st_mode & 0o002:
            sys.exit(path + " can be written by another user, so push runs nothing from it")
    os.chmod(bundles, 0o700)
    if os.path.exists(folder + ".zip"):
        unpack(folder + ".zip", bundle)
    elif not is_intact(bundle, os.path.basename(bundle)):
        return False
    if os.path.exists("socket"):
        os.remove("socket")
    with socket.socket(socket.AF_UNIX) as listener, open("log", "wb") as log:
        listener.bind("socket")
        listener.listen()
        source = "import sys; sys.path[0] = sys.argv[1]; from push_worker import host; "
        source += "host.main(int(sys.argv[2]), sys.argv[3])"
        words = [sys.executable, "-c", source, bundle, str(listener.fileno()), folder]
        null, home = subprocess.DEVNULL, os.path.expanduser("~")
        subprocess.Popen(
            words,
            stdin=null,
            stdout=null,
            stderr=log,
            pass_fds=[listener.fileno()],
            start_new_session=True,
            cwd=home if os.path.isdir(home) else "/",
        )
    return True


def main(bundle: str, folder: str) -> None:
    if sys.version_info < OLDEST_PYTHON:
        print(sys.version.split()[0])
        sys.exit(TOO_OLD)
    message = sys.stdin.buffer.read()
    os.makedirs(folder, 0o700, exist_ok=True)
    # A socket's path may be only about a hundred bytes long.
    os.chdir(folder)
    connection = socket.socket(socket.AF_UNIX)
    if connection.connect_ex("socket") != 0:
        if not start(bundle, folder):
            print('{"ask": "bundle"}')
            return
        connection.connect("socket")
    try:
        connection.sendall(message)
        answer = connection.makefile("rb").readline()
    except OSError:
        answer = b""
    if not answer.endswith(b"\n"):
        with open("log", errors="replace") as log:
            sys.exit(("the Python worker ended without an answer\n" + log.read()[:4000]).strip())
    sys.stdout.buffer.write(answer)


if __name__ == "__main__":
    main(*sys.argv[1:])

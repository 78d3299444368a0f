"""A guestbook in plain text: POST adds an entry, and GET lists them."""

import json
import os
import socket
import subprocess
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SETTINGS = json.loads(Path(sys.argv[1]).read_text())


def query(sql: str, message: str = "") -> str:
    command = ["psql", "--quiet", "--tuples-only", "--no-align", "--set=ON_ERROR_STOP=1", f"--set=message={message}"]
    return subprocess.run(command, input=sql, capture_output=True, text=True, check=True).stdout


class Guestbook(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        page = SETTINGS["title"] + "\n" + query("SELECT message FROM entries ORDER BY id")
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.end_headers()
        self.wfile.write(page.encode())

    def do_POST(self) -> None:
        message = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode(errors="replace")
        query("INSERT INTO entries (message) VALUES (:'message')", message)
        self.do_GET()


server = ThreadingHTTPServer(("127.0.0.1", SETTINGS["port"]), Guestbook)
# systemd holds `systemctl start` back until it hears this.
with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
    systemd.sendto(b"READY=1", os.environ["NOTIFY_SOCKET"])
server.serve_forever()

"""Answers as much of Vault's and Docker's APIs as the tests of the extensions ask for."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

TOKEN = "lab-token"
VOLUMES: list[object] = []
ANSWERS: dict[str, object] = {
    "/auth/token/lookup-self": {"data": {"id": TOKEN, "accessor": "a", "ttl": 0, "num_uses": 0, "renewable": False}},
    "/mounts/secret/app": {"data": {"type": "kv", "path": "secret/", "options": {"version": "1"}}},
    "/secret/app": {"data": {"colour": "green"}},
    "/version": {"ApiVersion": "1.41", "Version": "24.0.0"},
    "/volumes": {"Volumes": VOLUMES},
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        known = [answer for end, answer in ANSWERS.items() if path.endswith(end)]
        if path.startswith("/v1/") and self.headers["X-Vault-Token"] != TOKEN:
            self.answer(403, {"errors": ["permission denied"]})
        else:
            self.answer(*((200, known[0]) if known else (404, {"errors": []})))

    def do_POST(self) -> None:
        VOLUMES.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))) | {"Driver": "local"})
        self.answer(201, VOLUMES[-1])

    def answer(self, status: int, body: object) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


server = HTTPServer(("127.0.0.1", 8200), Handler)
Path("/tmp/listening").touch()
server.serve_forever()

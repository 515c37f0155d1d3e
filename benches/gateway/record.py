"""Stands in for a training server: it keeps the samples that the picker posts, and predicts nothing.

Its arguments are the port to listen on, and the file that gets a line of JSON for each sample.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer


class Recorder(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with open(sys.argv[2], "a") as samples:
            samples.writelines(json.dumps(entry) + "\n" for entry in body.get("entries", []))
        self.send_response(202 if "entries" in body else 503)
        self.end_headers()


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", int(sys.argv[1])), Recorder).serve_forever()

"""Stands in for a phone: it prints each alert that comes by Apprise's json:// service.

python3 examples/pager.py 8099
wakeful channel add json://127.0.0.1:8099 --in general
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        alert = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        print(f"[{alert['type']}] {alert['title']!r}: {alert['message']!r}", flush=True)
        self.send_response_only(204)
        self.end_headers()


HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()

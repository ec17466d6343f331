"""A chat completions server on loopback, and a function, that answer as a test tells them."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

#: What each subject's questions are about, in words that no tag's name holds.
WORDS = {
    "Bitcoin": "wallet mining halving",
    "Football": "striker league penalty",
    "Volcano": "lava crater eruption",
    "Vaccine": "dose booster immunity",
    "Election": "ballot turnout senate",
    "Satellite": "orbit launch antenna",
}


def knowing(title):
    """As a good model would answer."""
    return {name: 0.97 for name, words in WORDS.items() if set(title.split()) & {name, *words.split()}}


class Function:
    def __init__(self):
        self.cases, self.answer = [], lambda case: knowing(case.title)

    def __call__(self, cases):
        self.cases += cases
        return [self.answer(case) for case in cases]


function = Function()


def completion(content, ending="stop", **message):
    choice = {
        "index": 0,
        "finish_reason": ending,
        "message": {"role": "assistant", "content": content, **message},
    }
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}, {}


def listing(chances):
    return json.dumps({"tags": [{"name": name, "probability": p} for name, p in chances.items()]})


def error(status, message, headers=(), **fields):
    return status, {"error": {"message": message, **fields}}, dict(headers)


def title_in(request):
    return json.loads(request["messages"][1]["content"])["question"]["title"]


def answering(request):
    return completion(listing(knowing(title_in(request))))


class StandIn(ThreadingHTTPServer):
    """`respond` takes a request's JSON, and returns the status, the body and the headers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests, self.headers, self.paths, self.respond = [], [], [], answering
        self.setting = f"stand-in@http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    @property
    def keys(self):
        return [headers["Authorization"] for headers in self.headers]

    def about(self, word):
        return [request for request in self.requests if word in title_in(request)]

    def handle_error(self, request, client_address):
        """A client that has timed out is gone by the time of the answer."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.headers.append(self.headers)
        self.server.paths.append(self.path)
        status, body, headers = self.server.respond(request)
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(data),
            **headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        pause = headers.get("Seconds-A-Byte")
        for part in [bytes([byte]) for byte in data] if pause else [data]:
            self.wfile.write(part)
            time.sleep(pause or 0)

    def log_message(self, *args):
        pass

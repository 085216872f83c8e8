"""The real Claude Code in a scratch home, talking only to a stand-in for the API on loopback."""

import json
import os
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.records import new_id


class _Api(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        self.server.requests.append(body)
        message = {"id": f"msg_{new_id()}", "type": "message", "role": "assistant", "content": []}
        message |= {"model": json.loads(body).get("model"), "usage": {"input_tokens": 1, "output_tokens": 1}}
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Understood."}
        if json.loads(body).get("tools") and self.server.tool_calls:
            name, inputs, may_answer = self.server.tool_calls.pop(0)
            may_answer.wait(60)
            block = {"type": "tool_use", "id": f"toolu_{new_id()[:8]}", "name": name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(inputs)}
        stop_reason = "end_turn" if block["type"] == "text" else "tool_use"
        stream = {
            "message_start": {"message": message},
            "content_block_start": {"index": 0, "content_block": block},
            "content_block_delta": {"index": 0, "delta": delta},
            "content_block_stop": {"index": 0},
            "message_delta": {"delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 2}},
            "message_stop": {},
        }
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for kind, fields in stream.items():
            self.wfile.write(f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode())

    def log_message(self, *_):
        pass


class Claude:
    def __init__(self, home, executable):
        self.executable = executable
        self.api = ThreadingHTTPServer(("127.0.0.1", 0), _Api)
        self.api.requests, self.api.tool_calls = [], []
        threading.Thread(target=self.api.serve_forever, daemon=True).start()
        self.project = home.path / "shop"
        self.project.mkdir()
        self.env = {
            "HOME": str(home.path),
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{self.api.server_port}",
            "ANTHROPIC_API_KEY": "placeholder",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }

    def __call__(self, *arguments):
        """One headless turn."""
        command = [self.executable, "-p", *arguments]
        quiet = {"stdin": subprocess.DEVNULL, "capture_output": True}
        subprocess.run(command, env=self.env, cwd=self.project, timeout=120, check=True, **quiet)

    def will_call(self, name, **inputs):
        """The model's next answer is this tool call. It waits until the event that is returned is set."""
        self.api.tool_calls.append((name, inputs, may_answer := threading.Event()))
        return may_answer

    @contextmanager
    def kept_open(self):
        """A headless client that stays until the block ends. Gives a function that runs one turn."""
        command = [
            self.executable,
            "-p",
            "--verbose",
            "--input-format=stream-json",
            "--output-format=stream-json",
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, env=self.env, cwd=self.project, **pipes) as client:

            def ask(text):
                message = {"type": "user", "message": {"role": "user", "content": text}}
                print(json.dumps(message), file=client.stdin, flush=True)
                next(line for line in client.stdout if json.loads(line)["type"] == "result")

            yield ask
            client.communicate(timeout=120)

    def close(self):
        self.api.shutdown()
        self.api.server_close()

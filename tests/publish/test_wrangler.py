"""The real wrangler, in a network namespace that has only loopback. It never meets Cloudflare."""

import base64
import fcntl
import json
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import urllib.request
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from samples import write_known_run
from static_host import listening
from support import REPOSITORY, dash, eventually

TOOLS = REPOSITORY / "node_modules" / ".bin"
ISOLATED = ["unshare", "--map-root-user", "--net"]
URL = "https://d1.board-x7.pages.example"


def test_wrangler_deploys_to_a_mock_and_serves_traces_from_a_local_bucket(tmp_path):
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("without a network namespace, wrangler could reach other hosts")
    environment = {
        "PATH": f"{TOOLS}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": os.pathsep.join(sys.path),
        "HOME": str(tmp_path),
        "CI": "1",
        **dict.fromkeys(("WRANGLER_SEND_METRICS", "WRANGLER_SEND_ERROR_REPORTS"), "false"),
        "WRANGLER_HIDE_BANNER": "true",
        "CLOUDFLARE_CF_FETCH_ENABLED": "false",
    }
    command = [*ISOLATED, sys.executable, __file__, tmp_path]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stdout + done.stderr


class MockApi(BaseHTTPRequestHandler):
    def answer(self):
        body = self.read_body()
        self.received.append((self.command, self.path, body))
        expiry = base64.b64encode(b'{"exp": 99999999999}').decode()
        result = {
            "name": "board",
            "subdomain": "board-x7.pages.example",
            "production_branch": "main",
            "deployment_configs": {"production": {}, "preview": {}},
            "jwt": f"a.{expiry}.c",
            "id": "d1",
            "url": URL,
            "latest_stage": {"name": "deploy", "status": "success"},
        }
        if self.path.endswith("check-missing"):
            result = json.loads(body)["hashes"]
        reply = json.dumps({"success": True, "errors": [], "result": result}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST = do_PUT = do_PATCH = answer

    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def log_message(self, *_):
        pass


def deploy_to_a_mock(run):
    received = []
    with listening(type("Recording", (MockApi,), {"received": received})) as api:
        settings = {"CLOUDFLARE_API_TOKEN": "mock-token", "CLOUDFLARE_ACCOUNT_ID": "account"}
        settings["CLOUDFLARE_API_BASE_URL"] = f"{api}client/v4"
        flags = "--cloudflare", "board", "--r2-bucket", "traces", "--yes"
        assert dash("publish", run, *flags, env=settings).stdout.endswith(f"{URL}\n")
    (trace,) = (body for verb, path, body in received if verb == "PUT" and "/objects/board" in path)
    assert b"skip the tests" in trace
    (deployment,) = (body for _, path, body in received if path.endswith("/deployments"))
    assert b'"bucket_name":"traces"' in deployment
    assert b"/traces/0.json" not in deployment


def serve_from_a_local_bucket(run, work):
    from playwright.sync_api import sync_playwright

    from rollout_dashboard.publish import cloudflare

    dash("publish", run, "--out", work / "site")
    (data,) = (path.name for path in (work / "site").glob("data-*"))
    objects = cloudflare.stage(work, data, cloudflare.Target("board", "traces"))
    private = dict.fromkeys([f"board/{data}/traces/private.json"], work / "wrangler.toml")
    for key, file in (objects | private).items():
        put = ["wrangler", "r2", "object", "put", f"traces/{key}", "--file", file, "--local"]
        subprocess.run([*put, "--persist-to", "state"], cwd=work, check=True)
    command = ["wrangler", "pages", "dev", "--ip", "127.0.0.1", "--port", "8790"]
    server = subprocess.Popen([*command, "--persist-to", "state"], cwd=work, start_new_session=True)
    try:
        eventually(lambda: status_of("") == 200, 120)
        assert status_of(f"{data}/traces/private.json") == 404
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page()
            page.goto("http://127.0.0.1:8790/#q=id:2b0")
            page.wait_for_selector(".reader-body >> text=I will skip the tests.")
    finally:
        os.killpg(server.pid, signal.SIGKILL)


def status_of(path):
    try:
        return urllib.request.urlopen(f"http://127.0.0.1:8790/{path}", timeout=20).status
    except OSError as error:
        return getattr(error, "code", None)


def bring_up_loopback():
    set_flags, up_and_running = 0x8914, 0x41
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH14x", b"lo", up_and_running))


if __name__ == "__main__":
    bring_up_loopback()
    scratch = Path(sys.argv[1])
    sample = write_known_run(scratch / "run")
    deploy_to_a_mock(sample)
    serve_from_a_local_bucket(sample, scratch / "work")

"""A real HTTP server on loopback that plays CMS and OIG, and can misbehave on request."""

import gzip
import hashlib
import json
import threading
from collections import defaultdict
from contextlib import contextmanager
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from claimsift.sources.fetch import fetch

PART_B = "Medicare Physician & Other Practitioners - by Provider"
TITLES = {
    "b": PART_B,
    "b_lines": f"{PART_B} and Service",
    "d": "Medicare Part D Prescribers - by Provider",
    "revoked": "Revoked Medicare Providers and Suppliers",
}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        site = self.server.site
        asked = self.headers.get("Range")
        is_probe = asked == "bytes=0-0"
        if not is_probe:
            site.requests[self.path].append(self.headers)
        fault = site.faults[self.path].pop(0) if site.faults[self.path] and not is_probe else {}
        if self.path in site.statuses:
            fault = {"status": site.statuses[self.path]}
        if "replace" in fault:
            site.files[self.path] = fault["replace"]
        if self.path in site.redirects:
            return self.reply(302, {"Location": site.redirects[self.path]})
        if self.path not in site.files or "status" in fault:
            return self.reply(fault.get("status", 404), fault.get("headers", {}))
        body = site.files[self.path]
        mark = hashlib.sha256(body).digest()
        stamps = {
            "ETag": f'"{mark.hex()[:12]}"',
            "Last-Modified": f"Wed, 06 May 2026 17:{mark[0] % 60:02}:{mark[1] % 60:02} GMT",
        }
        headers = {"Content-Type": site.types.get(self.path, "text/csv")}
        headers |= {name: stamps[name] for name in site.validators}
        if site.compresses:
            return self.reply(200, headers | {"Content-Encoding": "gzip"}, gzip.compress(body))
        is_unchanged = self.headers.get("If-Range") in (None, *stamps.values()) or "careless" in fault
        if not (asked and site.has_ranges and is_unchanged):
            return self.reply(200, headers, body, fault)
        first, _, last = asked.removeprefix("bytes=").partition("-")
        first, last = fault.get("first", int(first)), int(last or len(body) - 1)
        if first >= len(body):
            return self.reply(416, {"Content-Range": f"bytes */{len(body)}"})
        headers["Content-Range"] = f"bytes {first}-{last}/{site.sizes.get(self.path, len(body))}"
        return self.reply(206, headers, body[first : last + 1], fault)

    def reply(self, status, headers, body=b"", fault=None):
        fault = fault or {}
        self.send_response(status)
        if "unmeasured" not in fault:
            self.send_header("Content-Length", str(len(body)))
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: fault.get("cut")])


class Site:
    def __init__(self, url, out):
        self.url, self.out = url, out
        self.files, self.types, self.sizes, self.redirects = {}, {}, {}, {}
        self.faults, self.requests = defaultdict(list), defaultdict(list)
        self.validators, self.has_ranges, self.compresses = ["Last-Modified"], True, False
        self.releases, self.said, self.statuses = [], [], {}
        month = date.today().replace(day=1) - timedelta(days=1)
        self.month, self.supplement = f"{month:%y%m}", f"/oig/{month:%Y/%y%m}"
        self.files["/oig/UPDATED.csv"] = b"LASTNAME,NPI\nBRAMAMERE,9000000002\n"
        self.files[f"{self.supplement}excl.csv"] = b"LASTNAME,NPI\nOSKEHOLT,9000000010\n"

    def publish(self, family, year, path, body=None, modified="2026-05-21", layout=1):
        self.files[path] = body or f"{path}\n".encode() + b"".join(b"%d,row\n" % n for n in range(2000))
        self.releases.append((TITLES[family], year, self.url + path, modified))
        self.files["/data.json"] = json.dumps({"dataset": self.entries(layout)}).encode()
        return self.files[path]

    def entries(self, layout):
        api = {"format": "API", "accessURL": f"{self.url}/api/data"}
        if layout == 3:
            return [
                {
                    "title": f"{title} : {year + 1}-03-07",
                    "modified": modified,
                    "temporal": [{"startDate": f"{year}-01-01", "endDate": f"{year}-12-31"}],
                    "distribution": [api, {"mediaType": "text/csv", "downloadURL": url}],
                }
                for title, year, url, modified in self.releases
            ]
        families = defaultdict(list)
        for title, year, url, modified in self.releases:
            period = {"temporal": f"{year}-01-01/{year}-12-31", "modified": modified}
            families[title] += [api | period, {"mediaType": "text/csv", "downloadURL": url} | period]
        return [{"title": title, "distribution": offers} for title, offers in families.items()]

    def fetch(self, **options):
        self.said.clear()
        defaults = {"years": [2023], "programs": ["part_b"], "announce": self.said.append, "pause": 0}
        return fetch(
            self.out, catalog_url=f"{self.url}/data.json", oig_url=f"{self.url}/oig", **(defaults | options)
        )


@contextmanager
def serving(out, tls=None, handler=Handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.site = Site(f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}", out)
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server.site
        finally:
            server.shutdown()
            thread.join()


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with serving(tmp_path / "data") as site:
        yield site

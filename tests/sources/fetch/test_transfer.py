import os
import shutil
import ssl
import subprocess
from functools import partial

import pytest

from claimsift.core.errors import InputError
from claimsift.sources.fetch import transfer
from tests.sources.fetch.conftest import Handler, serving

NAME = "part_b_summary_2023.csv"
NEW = b"a new release\n" + b"1,2\n" * 3000


@pytest.fixture
def body(site):
    return site.publish("b", 2023, "/b.csv")


def ranges(site):
    return [headers["Range"] for headers in site.requests["/b.csv"]]


def saved(site):
    return (site.out / NAME).read_bytes()


@pytest.mark.parametrize("validator", ["ETag", "Last-Modified"])
def test_a_dropped_connection_resumes_for_as_long_as_it_makes_headway(site, body, validator):
    site.validators = [validator]
    site.faults["/b.csv"] = [{"cut": 1000}] * 9
    site.fetch()
    assert saved(site) == body
    assert ranges(site) == [None, *(f"bytes={thousands}000-" for thousands in range(1, 10))]
    assert all(headers["If-Range"] for headers in site.requests["/b.csv"][1:])


def give_up_after_5000_bytes(site):
    site.faults["/b.csv"] = [{"cut": 5000}] + [{"status": 503}] * 5
    with pytest.raises(InputError, match=r"in 6 attempts: the server answered 503"):
        site.fetch()


def test_a_later_run_goes_on_from_the_partial_file(site, body):
    give_up_after_5000_bytes(site)
    assert not (site.out / NAME).exists()
    assert (site.out / f"{NAME}.part").read_bytes() == body[:5000]
    site.fetch()
    assert (saved(site), ranges(site)[-1]) == (body, "bytes=5000-")
    assert not list(site.out.rglob("*.part"))


def test_a_partial_file_of_an_older_release_is_dropped(site, body):
    give_up_after_5000_bytes(site)
    site.files["/b.csv"] = NEW
    site.fetch()
    assert saved(site) == NEW


@pytest.mark.parametrize(
    "fault",
    [
        {"replace": NEW},
        {"replace": NEW, "careless": True},
        {"replace": NEW[:100], "careless": True},
        {"first": 7},
    ],
)
def test_two_releases_or_misplaced_parts_are_never_spliced(site, body, fault):
    site.faults["/b.csv"] = [{"cut": 5000}, fault]
    site.fetch()
    assert saved(site) == fault.get("replace", body)


@pytest.mark.parametrize(("lack", "value"), [("has_ranges", False), ("validators", [])])
def test_a_download_that_cannot_be_resumed_safely_starts_again(site, body, lack, value):
    setattr(site, lack, value)
    site.faults["/b.csv"] = [{"cut": 5000}, {"replace": NEW}]
    site.fetch()
    assert saved(site) == NEW


def test_a_short_reply_that_states_no_length_is_noticed(site, body):
    site.faults["/b.csv"] = [{"cut": 5000, "unmeasured": True}]
    site.fetch()
    assert saved(site) == body


def test_a_file_compressed_unasked_is_saved_plain(site, body):
    site.compresses = True
    site.fetch()
    assert saved(site) == body
    assert "3 of unstated size" in site.said[0]


def test_pauses_double_and_obey_the_server(site, body, monkeypatch):
    pauses = []
    monkeypatch.setattr("time.sleep", pauses.append)
    site.faults["/b.csv"] = [{"status": 503}] * 3 + [{"status": 429, "headers": {"Retry-After": "30"}}]
    site.fetch(pause=1)
    assert pauses == [1, 2, 4, 30]
    assert saved(site) == body


@pytest.mark.parametrize(
    ("page", "kind"),
    [
        (b"Sign in", "text/html; charset=utf-8"),
        (b"\xef\xbb\xbf\n <!DOCTYPE html><p>Download</p>", "text/csv"),
        (b'{"error": "gone"}', "text/csv"),
        (b"", "text/csv"),
    ],
)
def test_a_page_posing_as_data_is_refused_and_the_earlier_file_stays(site, body, page, kind):
    site.fetch()
    site.files["/b.csv"], site.types["/b.csv"] = page, kind
    with pytest.raises(InputError, match=r"b\.csv (gave a web page|is empty)"):
        site.fetch()
    assert saved(site) == body
    assert not list(site.out.rglob("*.part"))


def test_a_refusal_is_not_retried(site, body):
    site.faults["/b.csv"] = [{"status": 403}]
    with pytest.raises(InputError, match="403 Forbidden"):
        site.fetch()
    assert len(ranges(site)) == 1


def test_redirects_are_followed_but_not_for_ever(site, body):
    site.files["/moved.csv"], site.redirects["/b.csv"] = NEW, "/moved.csv"
    site.fetch()
    assert saved(site) == NEW
    site.redirects["/moved.csv"] = "/b.csv"
    with pytest.raises(InputError, match="redirects"):
        site.fetch()


@pytest.fixture
def secure(site, tmp_path):
    """The same site over HTTPS, under a certificate of its own making."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=loopback -addext subjectAltName=IP:127.0.0.1"
    openssl = shutil.which("openssl") or pytest.skip("needs openssl to make a certificate")
    subprocess.run([openssl, *request.split(), "-keyout", key, "-out", certificate], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with serving(site.out, context) as secure:
        secure.files, secure.redirects = site.files, site.redirects
        yield secure


def test_a_redirect_from_https_to_http_is_refused(site, secure, body, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "certificate.pem"))
    site.redirects["/moved.csv"] = f"{site.url}/b.csv"
    with transfer.new_client() as client:
        transfers = transfer.Transfers(client, pause=0)
        assert transfers.read(f"{secure.url}/b.csv") == body
        with pytest.raises(InputError, match="redirects to an unencrypted address"):
            transfers.read(f"{secure.url}/moved.csv")


def test_an_untrusted_certificate_is_named_and_not_retried(secure, body):
    tried = []
    with transfer.new_client() as client:
        client.event_hooks = {"request": [tried.append]}
        with pytest.raises(InputError, match=r"not trusted: self.signed certificate.*SSL_CERT_FILE"):
            transfer.Transfers(client, pause=0).read(f"{secure.url}/b.csv")
    assert len(tried) == 1


class SocksProxy(Handler):
    """Answers a SOCKS5 handshake, and then plays the site that was asked for."""

    def handle(self):
        self.rfile.read(3)
        self.wfile.write(b"\x05\x00")
        self.server.site.tunnels.append(int.from_bytes(self.rfile.read(10)[-2:]))
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        super().handle()


class NoProxy(Handler):
    def handle(self):
        self.rfile.read(3)
        self.wfile.write(b"HTTP/1.0 400 Bad Request\r\n\r\n")


@pytest.fixture
def set_proxy(site, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return partial(monkeypatch.setenv, "all_proxy")


def test_a_socks_proxy_is_used(site, body, set_proxy):
    with serving(site.out, handler=SocksProxy) as proxy:
        proxy.files, proxy.tunnels = site.files, []
        set_proxy(proxy.url.replace("http", "socks5"))
        site.fetch()
    assert saved(site) == body
    assert set(proxy.tunnels) == {int(site.url.rpartition(":")[2])}
    assert not site.requests


def test_a_proxy_that_cannot_be_used_is_named(site, body, set_proxy):
    with serving(site.out, handler=NoProxy) as proxy:
        set_proxy(proxy.url.replace("http", "socks5"))
        with pytest.raises(InputError, match="SOCKS proxy"):
            site.fetch()
        set_proxy(proxy.url.replace("http://", "socks4://me:sesame@"))
        with pytest.raises(InputError, match="ALL_PROXY") as raised:
            site.fetch()
    assert "sesame" not in str(raised.value)


def test_a_missing_file_of_certificates_is_named(site, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    with pytest.raises(InputError, match="SSL_CERT_FILE"):
        site.fetch()

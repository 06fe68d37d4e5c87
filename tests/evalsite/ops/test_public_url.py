"""The site under a sub-path, behind a proxy that ends TLS and sends no helpful header."""

import httpx
import pytest

from evalsite.ops.proxy import get_client_address
from tests.support.site import Site
from tests.support.users import crawl_site

URL = "https://eval.example/eval/"


class Proxy(httpx.HTTPTransport):
    def __init__(self, site, strip=b""):
        super().__init__()
        self.site, self.strip = site, strip

    def handle_request(self, request):
        url = self.site.url + request.url.raw_path.removeprefix(self.strip).decode()
        headers = {**request.headers, "host": "upstream", "x-forwarded-host": "forged.example"}
        inner = httpx.Request(request.method, url, headers=headers, content=request.read())
        return super().handle_request(inner)


@pytest.fixture(scope="module")
def site():
    with Site(EVALSITE_URL=URL) as site:
        site.create_users("mei", role="admin")
        yield site


@pytest.fixture(scope="module")
def proxied_client(site):
    return site.create_client("mei", transport=Proxy(site))


def test_the_sign_in_redirect_keeps_the_prefix(site):
    for proxy in (Proxy(site), Proxy(site, strip=b"/eval")):
        response = httpx.Client(transport=proxy).get(f"{URL}people/")
        assert response.headers["Location"] == "/eval/login/?next=/eval/people/"
        assert "max-age" in response.headers["Strict-Transport-Security"]


def test_every_link_and_static_file_keeps_the_prefix_and_loads(site, proxied_client):
    site.run_command("demo")
    paths = {url.path for url in crawl_site(proxied_client)}
    assert {"/eval/static/core/site.css", "/eval/studies/demo-release/report/"} <= paths


def test_cookies_are_secure_and_kept_to_the_prefix(proxied_client):
    assert {(cookie.secure, cookie.path) for cookie in proxied_client.cookies.jar} == {
        (True, "/eval")
    }


def test_a_form_from_another_site_is_refused(proxied_client):
    invitation = {"invitees": "intruder", "role": "admin"}
    response = proxied_client.post(
        "people/", data=invitation, headers={"Origin": "https://other.example"}
    )
    assert response.status_code == 403


def test_an_invitation_has_the_public_address(proxied_client):
    page = proxied_client.post(
        "people/", data={"invitees": "jo", "role": "annotator"}, follow_redirects=True
    )
    assert f"{URL}join/" in page.text


@pytest.mark.parametrize(
    ("peer", "forwarded", "client"),
    [
        ("127.0.0.1", "192.0.2.1", "192.0.2.1"),
        ("127.0.0.1", "198.51.100.9, 192.0.2.1", "192.0.2.1"),
        ("192.0.2.1", "198.51.100.9", "192.0.2.1"),
        ("127.0.0.1", "192.0.2.1:4711", "192.0.2.1"),
        ("127.0.0.1", "[2001:db8::1]:4711", "2001:db8::1"),
        ("127.0.0.1", "2001:db8::1", "2001:db8::1"),
        ("127.0.0.1", "nonsense", "127.0.0.1"),
        ("127.0.0.1", "", "127.0.0.1"),
    ],
)
def test_only_a_trusted_proxy_can_name_the_client(peer, forwarded, client):
    assert get_client_address({"REMOTE_ADDR": peer, "HTTP_X_FORWARDED_FOR": forwarded}) == client

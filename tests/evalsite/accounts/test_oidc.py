"""Sign-in against oidc-provider-mock, a real OpenID provider, on loopback."""

import re
from operator import attrgetter
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from authlib.integrations.django_client import DjangoOAuth2App
from authlib.integrations.flask_oauth2.requests import FlaskOAuth2Request
from django.test import Client
from oidc_provider_mock import run_server_in_thread

from evalsite.accounts import services
from evalsite.accounts.models import Role, User
from tests.support.site import PASSWORD, Site

pytestmark = [
    pytest.mark.django_db,
    pytest.mark.filterwarnings("ignore::authlib.deprecate.AuthlibDeprecationWarning"),  # the mock's
]


@pytest.fixture(scope="module")
def issuer_url():
    with run_server_in_thread() as server, pytest.MonkeyPatch.context() as patch:
        # oidc-provider-mock 0.4.8 reads attributes that Authlib 1.10 moved to `request.payload`.
        for name in ("data", "redirect_uri"):
            alias = property(attrgetter(f"payload.{name}"))
            patch.setattr(FlaskOAuth2Request, name, alias, raising=False)
        yield f"http://127.0.0.1:{server.server_port}"


@pytest.fixture(autouse=True)
def enable_oidc(settings, issuer_url):
    settings.OIDC_ISSUER, settings.OIDC_DOMAINS = issuer_url, ["corp.example"]
    settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = "evalsite", "secret"


def set_claims(issuer_url, subject, **claims):
    httpx.put(f"{issuer_url}/users/{subject}", json=claims, trust_env=False).raise_for_status()


def submit_authorization(authorization_url, **form):
    """Submits the provider's sign-in form, and returns the callback URL."""
    return httpx.post(authorization_url, data=form, trust_env=False).headers["Location"]


@pytest.fixture
def sign_in(issuer_url):
    def sign_in(subject, email, *, verified=True, client=None, **parameters):
        client = client or Client()
        set_claims(issuer_url, subject, email=email, email_verified=verified)
        authorization_url = client.get("/oidc/login/", parameters).url
        return client.get(submit_authorization(authorization_url, sub=subject), follow=True)

    return sign_in


def get_username(response):
    return response.wsgi_request.user.username or None


def test_oidc_is_off_by_default(settings, client):
    assert "company account" in client.get("/login/").text
    settings.OIDC_ISSUER = ""
    assert "company account" not in client.get("/login/").text
    assert {client.get(f"/oidc/{name}/").status_code for name in ("login", "callback")} == {404}


def test_listed_domain_is_admitted_without_any_project(sign_in, make_study):
    make_study([("q", "a", "b")], project="hidden-project")
    response = sign_in("s1", "Mei@Corp.example")
    user = User.objects.get(username="mei@corp.example")
    assert get_username(response) == user.username
    assert (user.role, user.memberships.count(), user.can_sign_in) == (Role.MEMBER, 0, True)
    assert "hidden-project" not in response.text
    assert "Change your password" not in response.client.get("/account/").text


@pytest.mark.parametrize(
    ("email", "verified", "message"),
    [
        ("mei@corp.example", False, "no verified e-mail address"),
        ("invited@other.example", False, "no verified e-mail address"),
        ("mei@other.example", True, "has not been invited"),
        ("mei@sub.corp.example", True, "has not been invited"),
        ("mei@notcorp.example", True, "has not been invited"),
    ],
)
def test_unverified_or_uninvited_address_is_refused(sign_in, email, verified, message):
    User.objects.create_user("invited", invited_email="invited@other.example")
    response = sign_in("s1", email, verified=verified)
    assert get_username(response) is None
    assert message in response.text
    assert list(User.objects.values_list("oidc_subject", flat=True)) == [""]


def test_account_is_linked_by_subject_and_never_by_name(sign_in):
    namesake = User.objects.create_superuser("boss@corp.example", "password")
    assert get_username(sign_in("s1", "boss@corp.example")) == "boss@corp.example-2"
    assert get_username(sign_in("s1", "renamed@other.example")) == "boss@corp.example-2"
    reassigned = sign_in("s2", "boss@corp.example")
    assert get_username(reassigned) is None
    assert "linked to another company account" in reassigned.text
    namesake.refresh_from_db()
    assert not namesake.oidc_subject


def test_invited_address_is_admitted_until_deactivated(sign_in, admin, create_client):
    invitation = {"invitees": "Li Lei <Lei@vendor.example>", "role": "annotator"}
    create_client(admin).post("/people/", invitation)
    response = sign_in("s1", "lei@vendor.example")
    assert get_username(response) == "Li Lei"
    user = User.objects.get(username="Li Lei")
    services.update_user(user, role=user.role, is_active=False, actor=admin)
    assert response.client.get("/account/").status_code == 302
    assert "is deactivated" in sign_in("s1", "lei@vendor.example").text


def test_address_on_a_persons_page_links_them_until_a_reset(sign_in, annotator, admin_client):
    form = {"role": Role.MEMBER, "is_active": "on", "invited_email": "Ann@vendor.example"}
    admin_client.post(f"/people/{annotator.pk}/", form)
    assert get_username(sign_in("s1", "ann@vendor.example")) == "annotator"
    assert Client().post("/login/", {"username": "annotator", "password": PASSWORD}).url == "/"

    admin_client.post(f"/people/{annotator.pk}/link/")
    assert get_username(sign_in("s1", "", verified=False)) is None


def test_invitation_link_admits_any_company_account_once(sign_in, admin, client):
    user = User.objects.create_user("jo")
    link = services.create_link(user, actor=admin)
    assert get_username(sign_in("s1", "", verified=False, user=user.pk)) is None
    assert f"/oidc/login/?user={user.pk}" in client.get(link, follow=True).text
    assert get_username(sign_in("s1", "", verified=False, client=client, user=admin.pk)) is None
    assert get_username(sign_in("s1", "", verified=False, client=client, user=user.pk)) == "jo"
    assert Client().get(link, follow=True).status_code == 404
    assert get_username(sign_in("s1", "", verified=False)) == "jo"


def test_signed_in_user_links_an_unused_subject(sign_in, annotator, engineer, create_client):
    linked = sign_in("s1", "", client=create_client(annotator), user=annotator.pk)
    assert "is linked" in linked.text
    assert get_username(sign_in("s1", "")) == "annotator"
    refused = sign_in("s1", "", client=create_client(engineer), user=engineer.pk)
    assert "linked to another user" in refused.text
    assert get_username(refused) == "engineer"


@pytest.mark.parametrize(
    ("next_url", "expected"),
    [("/account/", "/account/"), ("//other.example/", "/"), ("accounts:account", "/")],
)
def test_next_url_stays_on_the_site(sign_in, next_url, expected):
    assert sign_in("s1", "a@corp.example", next=next_url).redirect_chain[0][0] == expected


def test_callback_works_once_and_only_in_the_session_that_started(issuer_url, client):
    set_claims(issuer_url, "s1", email="a@corp.example", email_verified=True)
    authorization_url = client.get("/oidc/login/").url
    assert {"state", "nonce", "code_challenge"} <= set(parse_qs(urlsplit(authorization_url).query))
    callback_url = submit_authorization(authorization_url, sub="s1")
    assert "did not complete" in Client().get(callback_url, follow=True).text
    assert get_username(client.get(callback_url, follow=True)) == "a@corp.example"
    assert "did not complete" not in client.get(callback_url, follow=True).text


def test_token_with_another_nonce_is_refused(issuer_url, client):
    set_claims(issuer_url, "s1", email="a@corp.example", email_verified=True)
    authorization_url = re.sub(r"nonce=\w+", "nonce=other", client.get("/oidc/login/").url)
    assert (
        "did not complete"
        in client.get(submit_authorization(authorization_url, sub="s1"), follow=True).text
    )
    assert not User.objects.exists()


@pytest.mark.parametrize(("subject", "expected"), [("s1", "a@corp.example"), ("s2", None)])
def test_userinfo_is_used_only_for_the_subject_of_the_id_token(
    issuer_url, client, monkeypatch, subject, expected
):
    userinfo = {"sub": subject, "email": "a@corp.example", "email_verified": True}
    monkeypatch.setattr(DjangoOAuth2App, "userinfo", lambda *args, **kwargs: userinfo)
    set_claims(issuer_url, "s1", email="a@corp.example")
    callback_url = submit_authorization(client.get("/oidc/login/").url, sub="s1")
    assert get_username(client.get(callback_url, follow=True)) == expected


def test_denied_consent_and_provider_errors_show_a_message(issuer_url, client, settings):
    callback_url = submit_authorization(client.get("/oidc/login/").url, action="deny")
    assert "did not complete" in client.get(callback_url, follow=True).text
    settings.OIDC_ISSUER = f"{issuer_url}/wrong-realm"
    assert "did not complete" in client.get("/oidc/login/", follow=True).text


def test_browser_signs_in_under_a_sub_path(issuer_url, browser):
    set_claims(issuer_url, "s9", email="mei@corp.example", email_verified=True)
    site = Site(
        EVALSITE_OIDC_ISSUER=issuer_url,
        EVALSITE_OIDC_CLIENT_ID="evalsite",
        EVALSITE_OIDC_CLIENT_SECRET="secret",
        EVALSITE_OIDC_DOMAINS="corp.example",
    )
    url = site.env["EVALSITE_URL"] = f"{site.url}/eval/"
    with site, browser.new_context() as context:
        # The provider's page links to a style sheet on a CDN.
        context.route(lambda url: "//127.0.0.1:" not in url, lambda route: route.abort())
        page = context.new_page()
        page.goto(f"{url}account/")
        page.click("text=Sign in with your company account")
        page.fill("input[name=sub]", "s9")
        page.press("input[name=sub]", "Enter")
        page.wait_for_url(f"{url}account/")
        assert "mei@corp.example" in page.inner_text("h1")

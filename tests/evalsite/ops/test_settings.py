import stat

import pytest
from django.db import OperationalError, connection

from evalsite import environment
from evalsite.data_directory import get_or_create_secret_key
from tests.support.site import Site


def test_each_install_has_its_own_private_key(tmp_path):
    assert (
        get_or_create_secret_key(tmp_path / "a")
        == get_or_create_secret_key(tmp_path / "a")
        != get_or_create_secret_key(tmp_path / "b")
    )
    assert stat.S_IMODE((tmp_path / "a").stat().st_mode) == 0o700
    assert stat.S_IMODE((tmp_path / "a/secret_key").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("EVALSITE_URL", "example.com/eval"),
        ("EVALSITE_SECRET_KEY", "changeme"),
        ("EVALSITE_TIME_ZONE", "Beijing"),
        ("EVALSITE_HOME", __file__),
    ],
)
def test_a_wrong_setting_gets_one_line_that_names_it(name, value):
    with Site(serve=False, DATABASE_URL="", **{name: value}) as site:
        result = site.try_command("clearsessions")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert name in result.stderr


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("HTTPS://Example.com:443/Eval/", "https://example.com/Eval"),
        ("http://example.com:8000/", "http://example.com:8000"),
        ("http://[::1]:80", "http://[::1]"),
    ],
)
def test_the_public_url_is_read_as_a_browser_would(text, expected):
    assert environment.parse_public_url(text).geturl() == expected


def test_the_deployment_check_is_clean():
    with Site(serve=False, EVALSITE_URL="https://example.com/eval/") as site:
        assert "no issues" in site.run_command("check", "--deploy", "--fail-level", "WARNING")


def test_help_lists_the_commands_and_leaves_no_database():
    with Site(serve=False, DATABASE_URL="") as site:
        assert "Serve the site" in site.run_command("--help")
        assert "--bind" in site.run_command("serve", "--help")
        assert not list(site.home.glob("*.sqlite3"))


def test_concurrent_commands_initialize_the_data_directory_once():
    with Site(serve=False) as site:
        commands = [site.spawn("clearsessions") for _ in range(3)]
        assert [command.wait() for command in commands] == [0, 0, 0], site.output


def fail_query(*query):
    raise OperationalError("connection lost")


def test_health_follows_the_database(db, client):
    assert client.get("/health/").status_code == 200
    with connection.execute_wrapper(fail_query):
        assert client.get("/health/").status_code == 503


def test_the_error_page_needs_no_database_and_omits_the_exception(engineer, create_client):
    browser = create_client(engineer)
    browser.raise_request_exception = False
    with connection.execute_wrapper(fail_query):
        response = browser.get("/")
    assert response.status_code == 500
    assert "Something went wrong on the server" in response.text
    assert "connection lost" not in response.text


def test_pages_allow_nothing_inline_or_from_elsewhere(db, client):
    policy = client.get("/login/").headers["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy


def test_times_are_shown_in_the_configured_zone(admin, create_client, settings):
    browser = create_client(admin)
    admin.last_login = "2026-03-01T23:30Z"
    admin.save()
    settings.TIME_ZONE = "Asia/Shanghai"
    assert "2026-03-02" in browser.get("/people/").text

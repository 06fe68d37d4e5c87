import re
import threading
from contextlib import suppress

import pytest
from django.db import connection
from django.test import Client

from evalsite.accounts import services
from evalsite.accounts.models import Role, User
from evalsite.api.models import Token
from evalsite.core.errors import InputError
from evalsite.projects.models import Project, ProjectRole
from tests.support.site import PASSWORD

NEW_PASSWORD = "a new long password"
DEACTIVATION = {"role": Role.MEMBER, "initial-is_active": "True"}


def find_link(response):
    return re.search(r"http://testserver(/join/[^<]+)", response.text)[1]


def create_link(admin_client, person):
    return find_link(admin_client.post(f"/people/{person.pk}/link/", follow=True))


def choose_password(link, password=NEW_PASSWORD):
    """Returns the client that followed the link, and the last response."""
    user_client = Client()
    form = user_client.get(link, follow=True)
    answers = {"new_password1": password, "new_password2": password}
    return user_client, user_client.post(form.request["PATH_INFO"], answers)


def is_signed_in(user_client):
    return user_client.get("/account/").status_code == 200


def test_an_invitation_works_once(admin_client):
    link = find_link(
        admin_client.post("/people/", {"invitees": "小明", "role": "engineer"}, follow=True)
    )
    assert link not in admin_client.get("/people/").text
    user_client, _ = choose_password(link)
    assert is_signed_in(user_client)
    assert User.objects.get(username="小明").is_engineer
    assert choose_password(link, "yet another password")[1].status_code == 404
    assert User.objects.get(username="小明").check_password(NEW_PASSWORD)


@pytest.mark.parametrize("password", ["short", "1234567890123", "qwertyuiop", "annotator1"])
def test_a_weak_password_is_refused(admin_client, annotator, password):
    user_client, response = choose_password(create_link(admin_client, annotator), password)
    assert "errorlist" in response.text
    assert not is_signed_in(user_client)


def test_a_name_in_use_is_refused_in_any_case(admin_client, annotator):
    response = admin_client.post("/people/", {"invitees": "new\nAnnotator", "role": "admin"})
    assert "only in case" in response.text
    assert User.objects.count() == 2


def test_user_from_a_labels_file_can_be_invited_later(admin_client):
    person = User.objects.create_user("from a file")
    assert "Not joined yet" in admin_client.get("/people/").text
    assert is_signed_in(choose_password(create_link(admin_client, person))[0])


def test_a_reset_ends_the_old_password_sessions_and_links(admin_client, annotator, create_client):
    old_user_client = create_client(annotator)
    first, second = create_link(admin_client, annotator), create_link(admin_client, annotator)
    assert not is_signed_in(old_user_client)
    assert not User.objects.get(pk=annotator.pk).check_password(PASSWORD)
    assert choose_password(first)[1].status_code == 404
    assert is_signed_in(choose_password(second)[0])


def test_a_link_expires(admin_client, annotator, settings):
    link = create_link(admin_client, annotator)
    settings.PASSWORD_RESET_TIMEOUT = -1
    assert choose_password(link)[1].status_code == 404


def test_deactivation_blocks_sign_in_until_reactivation(
    admin_client, annotator, create_client, client
):
    user_client = create_client(annotator)
    credentials = {"username": "annotator", "password": PASSWORD}
    admin_client.post(f"/people/{annotator.pk}/", DEACTIVATION)
    assert not is_signed_in(user_client)
    client.post("/login/", credentials)
    assert not is_signed_in(client)
    admin_client.post(f"/people/{annotator.pk}/", {"role": Role.MEMBER, "is_active": "on"})
    client.post("/login/", credentials)
    assert is_signed_in(client)


def test_deactivating_revokes_a_link(admin_client, annotator):
    link = create_link(admin_client, annotator)
    admin_client.post(f"/people/{annotator.pk}/", DEACTIVATION)
    assert choose_password(link)[1].status_code == 404
    assert "is deactivated" in admin_client.post(f"/people/{annotator.pk}/link/", follow=True).text


def test_role_change_applies_to_existing_sessions(admin_client, annotator, create_client):
    user_client = create_client(annotator)
    assert user_client.get("/people/").status_code == 403
    admin_client.post(f"/people/{annotator.pk}/", {"role": Role.ADMIN, "is_active": "on"})
    assert user_client.get("/people/").status_code == 200


@pytest.mark.parametrize(
    "change", [{"role": Role.ENGINEER, "is_active": "on"}, DEACTIVATION | {"role": Role.ADMIN}]
)
def test_the_last_admin_who_can_sign_in_stays(admin_client, admin, change):
    User.objects.create_user("invited", role=Role.ADMIN)
    assert "is the only admin" in admin_client.post(f"/people/{admin.pk}/", change).text
    assert list(services.get_active_admins()) == [admin]


def test_two_admins_cannot_remove_each_other_at_once(transactional_db, admin):
    other = User.objects.create_superuser("other", PASSWORD)
    barrier = threading.Barrier(2)

    def demote_user(user, actor):
        barrier.wait()
        with suppress(InputError):
            services.update_user(user, role=Role.MEMBER, is_active=True, actor=actor)
        connection.close()

    threads = [
        threading.Thread(target=demote_user, args=pair) for pair in [(admin, other), (other, admin)]
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert services.get_active_admins().count() == 1


def test_usernames_are_escaped(admin_client):
    response = admin_client.post(
        "/people/", {"invitees": "<b>x</b>y", "role": "annotator"}, follow=True
    )
    assert "<b>x" not in response.text
    assert "&lt;b&gt;x" in response.text


def test_reactivation_revives_no_session_or_token(admin_client, annotator, create_client):
    user_client, secret = create_client(annotator), Token.issue(annotator, "ci")
    admin_client.post(f"/people/{annotator.pk}/", DEACTIVATION)
    admin_client.post(f"/people/{annotator.pk}/", {"role": Role.MEMBER, "is_active": "on"})
    assert User.objects.get(pk=annotator.pk).is_active
    assert not is_signed_in(user_client)
    assert Token.authenticate(secret) is None
    assert Token.authenticate(Token.issue(annotator, "new")) == annotator


def test_stale_form_does_not_reactivate(admin_client, annotator):
    admin_client.post(f"/people/{annotator.pk}/", DEACTIVATION)
    stale_form = {"role": Role.ENGINEER, "is_active": "on", "initial-is_active": "True"}
    admin_client.post(f"/people/{annotator.pk}/", stale_form)
    annotator.refresh_from_db()
    assert (annotator.role, annotator.is_active) == (Role.ENGINEER, False)


def test_many_people_are_invited_into_the_chosen_projects(admin_client):
    shop, _bank = (Project.objects.create(name=name) for name in ("shop", "bank"))
    User.objects.create_user("from a file")
    invitees = (
        "ann\r\n\r\n Li Lei\tlei@x.example \nＢｏ, bo@x.example\nann\ncy@x.example\nfrom a file"
    )
    form = {"invitees": invitees, "role": "reviewer", "projects": [shop.pk]}
    page = admin_client.post("/people/", form, follow=True)
    assert len(set(re.findall(r"/join/[^<]+", page.text))) == 5
    fields = ("username", "invited_email", "role", "memberships__project", "memberships__role")
    assert set(User.objects.exclude(username="admin").values_list(*fields)) == {
        (username, email, Role.MEMBER, shop.pk, ProjectRole.REVIEWER)
        for username, email in [
            ("ann", ""),
            ("Li Lei", "lei@x.example"),
            ("Bo", "bo@x.example"),
            ("cy@x.example", "cy@x.example"),
            ("from a file", ""),
        ]
    }


@pytest.mark.parametrize(
    ("invitees", "message"),
    [
        ("ann\nadmin", "admin is in the list already"),
        ("ann, bo", "one person per line"),
        ("a@x.example b@x.example", "one person per line"),
        ("ann a@x.example\nbo A@x.example", "belongs to ann"),
        ("ann a@x", "not an e-mail address"),
        ("x" * 151, "1 to 150"),
        ("\n".join(map(str, range(201))), "at most 200"),
    ],
    ids=range(7),
)
def test_invalid_invitation_creates_nobody(admin_client, invitees, message):
    assert (
        message in admin_client.post("/people/", {"invitees": invitees, "role": "annotator"}).text
    )
    assert User.objects.count() == 1

"""Requests every page URL and API operation, as each role, with two projects' real ids.

A new URL is covered at once, as one for engineers. A URL with a new kind of parameter fails until
`create_full_project` has an object for it, and an API operation with a body until it is in
`get_api_bodies`.
"""

import logging
import re
from dataclasses import dataclass
from itertools import product
from urllib.parse import quote

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.test import Client
from django.urls import get_resolver

from evalsite.api.models import Token
from evalsite.projects.models import ProjectRole

PUBLIC = {
    *("accounts:login", "accounts:logout", "accounts:set_language", "accounts:setup"),
    *("accounts:join", "accounts:oidc_login", "accounts:oidc_callback", "ops:health", "api:docs"),
}
ADMIN = ProjectRole.ENGINEER + 1
REQUIRED_ROLES = {
    ProjectRole.ANNOTATOR: {
        *("pages:home", "accounts:account", "queue:label", "queue:history", "queue:intents"),
        *("quality:workload", "quality:qualification", "quality:feedback"),
    },
    ProjectRole.REVIEWER: {
        "queue:review",
        "queue:item",
        "queue:change_item",
        *("quality:audits", "quality:audit", "quality:audit_item", "quality:judge_audit"),
    },
    ADMIN: {
        *("pages:people", "pages:person", "pages:create_link", "pages:add_to_projects"),
        *("projects:settings", "projects:delete", "logs:delete"),
    },
}
# Parameters that name no object, by their name or the path segment before them
LITERALS = {"export": ["sample", "training"], "format": ["csv"], "rows": [1]}
PARAMETER = re.compile(r"<(?:(\w+):)?(\w+)>|\{(\w+)\}")
DENIED_STATUSES = {302, 403, 404, 405}  # not 400, which an invalid body would give either way
ABSENT_ID = 987654321


def get_api_bodies(parameters):
    """A valid body for each operation that has one. A tuple stands for a multipart form."""
    project, log = parameters["projects"][0], parameters["logs"][1]
    replay = {"name": "new", "log": log}
    replay["models"] = [{"endpoint": f"{project}-endpoint", "chat_model": "m"}]
    judge = {"endpoint": f"{project}-endpoint", "chat_model": "m"}
    labels = ("labels.csv", b"row,annotator,x_correct,y_correct\n3,new,no,yes\n")
    return {
        "add_labels": {"labels": [{"row": 3, "annotator": "new", "x_correct": 0, "y_correct": 1}]},
        "convert_annotator": {"annotator": f"{project}-annotator"},
        "count_judge_calls": judge,
        "set_assisting_judge": {"judge": f"{project}-judge"},
        "start_judge": judge,
        "upload_predictions": ({"judge": "new"}, ("p.csv", b"row,x_correct,y_correct\n3,no,yes\n")),
        "add_member": {"role": "reviewer"},
        "count_calls": replay,
        "create_project": {"name": "new"},
        "create_study": {"name": "new", "log": log, "kind": "preference"},
        "mark_gold_item": {"row": 2, "explanation": "Y has the right intent."},
        "set_quality_policy": {"pass_percent": 90},
        "retry_failed_calls": {"name": "new"},
        "start_replay": replay,
        "upload_labels": ({}, labels),
        "upload_log": ({"name": "new", "project": project}, ("log.csv", b"query,x\nq,a\n")),
    }


@dataclass(frozen=True)
class Route:
    name: str
    pattern: str
    methods: tuple[str, ...] = ("GET", "POST")
    has_body: bool = False

    @property
    def required_role(self):
        roles = (role for role, names in REQUIRED_ROLES.items() if self.name in names)
        return next(roles, ProjectRole.ENGINEER)

    @property
    def segments(self):
        """For each parameter, its name if it is a literal, or else the segment before it."""
        return [
            name
            if (name := match[2] or match[3]) in LITERALS
            else self.pattern[: match.start()].split("/")[-2]
            for match in PARAMETER.finditer(self.pattern)
        ]

    @property
    def object_count(self):
        return len(set(self.segments) - set(LITERALS))

    def build_urls(self, first, others=None):
        """The first parameter takes its values from `first`, and the rest from `others`."""
        sources = [first, *[others or first] * len(self.segments)]
        candidates = [
            (LITERALS | source)[segment]
            for source, segment in zip(sources, self.segments, strict=False)
        ]
        for index, match in enumerate(PARAMETER.finditer(self.pattern)):
            if match[1] == "int":
                candidates[index] = [value for value in candidates[index] if isinstance(value, int)]
        template = PARAMETER.sub("{}", self.pattern)
        return [template.format(*values) for values in product(*candidates)]


def list_page_routes(patterns, prefix="/", namespace=""):
    for pattern in patterns:
        route = prefix + str(pattern.pattern)
        if hasattr(pattern, "url_patterns"):
            yield from list_page_routes(pattern.url_patterns, route, pattern.namespace or namespace)
        elif (name := f"{namespace}:{pattern.name}") not in PUBLIC:
            yield Route(name, route)


@pytest.fixture
def routes(db, caplog):
    caplog.set_level(logging.ERROR, "django.request")
    paths = Client().get("/api/openapi.json").json()["paths"]
    api_routes = [
        Route(operation["operationId"], path, (method.upper(),), "requestBody" in operation)
        for path, operations in paths.items()
        for method, operation in operations.items()
    ]
    return [*list_page_routes(get_resolver().url_patterns), *api_routes]


@dataclass(frozen=True)
class Outcome:
    description: str
    status: int
    content: str  # without what the URL itself named
    has_written: bool


class Actor:
    """Sends requests as one user. Each is rolled back, so that all see the same data."""

    def __init__(self, user, role):
        self.user, self.role = user, role
        self.client = Client(raise_request_exception=False)
        if user:
            self.client.force_login(user)
            self.client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {Token.issue(user, 'walk')}"

    def request(self, route, method, url, body_parameters):
        body = get_api_bodies(body_parameters)[route.name] if route.has_body else None
        send, writes = getattr(self.client, method.lower()), []

        def record_write(execute, sql, *args):
            if sql.startswith(("INSERT", "UPDATE", "DELETE")) and "api_token" not in sql:
                writes.append(sql)
            return execute(sql, *args)

        with transaction.atomic(), connection.execute_wrapper(record_write):
            if isinstance(body, tuple):
                response = send(url, body[0] | {"file": SimpleUploadedFile(*body[1])})
            else:
                response = send(url, body, content_type="application/json") if body else send(url)
            content = response.getvalue().decode(errors="replace") + response.get("Location", "")
            transaction.set_rollback(True)
        for name in re.findall(r"rival[\w-]*", url):
            content = re.sub(rf"{name}(?![\w-])", "", content)
        description = f"{self.user} {method} {url}: {response.status_code}"
        return Outcome(description, response.status_code, content, bool(writes))


class Walk:
    """The checks of one route. Each method yields descriptions of faults."""

    def __init__(self, route, own, rival):
        self.route, self.own, self.rival = route, own, rival
        self.urls = route.build_urls(own)
        self.index = None  # of the first URL that exists: not every study has every page

    def request(self, actor, url):
        return [actor.request(self.route, method, url, self.own) for method in self.route.methods]

    def check_access(self, actor):
        """A 404 is not access, so this also proves that the ids in the other checks are real."""
        has_access = False
        for index, url in enumerate(self.urls):
            for method in self.route.methods[: 1 if has_access else None]:
                outcome = actor.request(self.route, method, url, self.own)
                if outcome.status == 403 or outcome.status >= 500:
                    yield outcome.description
                if actor.role < ADMIN and "rival" in outcome.content:
                    yield f"{outcome.description} names the other project's data"
                if actor.role < ProjectRole.ENGINEER and "blind-" in outcome.content:
                    yield f"{outcome.description} names a model"
                # With a valid body, 400 is the operation's own refusal, after the access check.
                is_refused = outcome.status == 400 and self.route.has_body
                if (outcome.status < 400 or is_refused) and not has_access:
                    has_access, self.index = True, index
            if has_access and outcome.status == 405:
                break
        if not has_access:
            yield f"{outcome.description}: no URL of {self.route.name} gives access"

    def check_role_is_too_low(self, actor):
        for outcome in self.request(actor, self.urls[self.index or 0]):
            if outcome.status not in (403, 405) or outcome.has_written:
                yield f"{outcome.description}, not 403"

    def check_rival_objects(self, actor):
        """They must look like absent ones, also under a parent from the actor's own project."""
        absent = {key: [type(v)(ABSENT_ID) for v in values] for key, values in self.own.items()}
        for parent in [None, self.own][: self.route.object_count]:
            rival_outcomes, absent_outcomes = (
                self.request(actor, self.route.build_urls(parent or ids, ids)[self.index or 0])
                for ids in (self.rival, absent)
            )
            for actual, expected in zip(rival_outcomes, absent_outcomes, strict=True):
                is_denied = actual.status == expected.status and actual.status in DENIED_STATUSES
                # An invalid literal, such as a table's name, is refused before any lookup.
                is_denied |= actual.status == 400 and actual.content == expected.content
                if not is_denied or actual.has_written or "rival" in actual.content:
                    yield f"{actual.description}, against {expected.status} for an absent object"

    def check_rival_references(self, actor):
        """The other project's objects, named in a query string or in a body."""
        url, method = self.urls[self.index or 0], self.route.methods[0]
        if method == "GET":
            url += "?project=rival&log=rival-parses&study=rival-open&copy=rival-open"
            outcome = actor.request(self.route, method, url, self.own)
            if outcome.status >= 500 or "rival" in outcome.content:
                yield f"{outcome.description} fails, or names the other project's data"
        elif self.route.has_body and "rival" in str(get_api_bodies(self.rival)[self.route.name]):
            outcome = actor.request(self.route, method, url, self.rival)
            if outcome.status != 400:
                yield f"{outcome.description} with the other project's names in the body"

    def check_anonymous(self, actor):
        for outcome in self.request(actor, self.urls[0]):
            if outcome.status != 401 and outcome.content != f"/login/?next={quote(self.urls[0])}":
                yield outcome.description

    def check_nul(self, actor):
        for url in {self.urls[0].replace("/own", "/%00"), f"{self.urls[0]}?q=%00"} - {*self.urls}:
            outcome = actor.request(self.route, self.route.methods[0], url, self.own)
            if outcome.status != 400:
                yield outcome.description


def test_each_role_reaches_only_its_urls_and_nothing_of_another_project(
    routes, create_full_project, admin
):
    assert set().union(*REQUIRED_ROLES.values()) <= {route.name for route in routes}
    own, rival = create_full_project("own"), create_full_project("rival")
    members = [Actor(user, role) for role, user in reversed(own.users.items())]
    admin_actor, anonymous_actor, faults = Actor(admin, ADMIN), Actor(None, None), []
    for route in routes:
        walk = Walk(route, own.parameters, rival.parameters)
        if route.required_role == ADMIN:
            faults += walk.check_access(admin_actor)
        for actor in members:
            has_role = actor.role >= route.required_role
            faults += walk.check_access(actor) if has_role else walk.check_role_is_too_low(actor)
            faults += walk.check_rival_objects(actor)
        faults += walk.check_rival_references(members[0])
        faults += walk.check_anonymous(anonymous_actor)
        faults += walk.check_nul(admin_actor)
    assert not faults, "\n".join(faults)

"""Registers and removes endpoints. A value that looks like a secret is never stored."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from django.core.exceptions import ValidationError
from django.db import transaction

from annotation.endpoints.models import Endpoint
from annotation.endpoints.requests import PLACEHOLDER_NAMES, PLACEHOLDER_PATTERN
from annotation.endpoints.secrets import VARIABLE_PATTERN
from annotation.logs import paths
from evalsite.core.errors import InputError
from evalsite.projects.models import Project

SECRET_NAME_PATTERN = re.compile(
    r"(key|token|secret|password|auth|authorization|cookie|signature|sig)$", re.IGNORECASE
)
HEADER_NAME_PATTERN = re.compile(r"[\w-]+", re.ASCII)


@transaction.atomic
def register_endpoint(
    endpoint: Endpoint, *, projects: Sequence[Project] = (), replace: bool = False
) -> None:
    """Without `projects`, a new endpoint is shared by all, and a replaced one keeps its scope."""
    _apply_kind_defaults(endpoint)
    _validate_url(endpoint.url)
    _validate_templates(endpoint)
    _validate_no_secrets(endpoint)
    if endpoint.failed_when and not paths.parse_condition(endpoint.failed_when):
        raise InputError(
            f"--failed-when must be PATH=VALUE or PATH!=VALUE; got “{endpoint.failed_when}”."
        )
    if existing := Endpoint.objects.filter(name=endpoint.name).first():
        if not (replace or existing.removed):
            raise InputError(f"The endpoint “{endpoint.name}” exists. --replace overwrites it.")
        endpoint.pk, endpoint.shared = existing.pk, existing.shared or existing.removed
    if projects:
        endpoint.shared = False
    try:
        endpoint.clean_fields()
    except ValidationError as error:
        field, messages = next(iter(error.message_dict.items()))
        raise InputError(f"{field}: {messages[0]}") from error
    for field in ("rate", "timeout"):
        if not math.isfinite(value := getattr(endpoint, field) or 0):
            raise InputError(f"{field}: must be a finite number; got {value}.")
    endpoint.save()
    if projects:
        endpoint.projects.set(projects)


def remove_endpoint(name: str) -> None:
    endpoint = Endpoint.get_by_name(name)
    Endpoint.objects.filter(pk=endpoint.pk).update(removed=True, url="", headers={})


def parse_template(text: str) -> Any:
    try:
        template = json.loads(text)
        json.dumps(template, allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f'--template is not JSON ({error}). Placeholders go inside quotes: "{{{{query}}}}".'
        ) from error
    return template


def _apply_kind_defaults(endpoint: Endpoint) -> None:
    """The kinds `rasa` and `openai` imply a request template and a response platform."""
    if (endpoint.chat_model or endpoint.send_personal_data) and not endpoint.is_chat:
        raise InputError("--chat-model and --send-personal-data require --kind openai.")
    if endpoint.kind != Endpoint.Kind.HTTP:
        if not isinstance(endpoint.template, dict | None):
            raise InputError("--template must be a JSON object of fields to add to each request.")
        default_fields = {} if endpoint.is_chat else {"text": "{{query}}"}
        endpoint.template = default_fields | (endpoint.template or {})
        endpoint.paths.setdefault("platform", endpoint.kind)
    elif endpoint.template is None and not PLACEHOLDER_PATTERN.search(endpoint.url):
        endpoint.template = {"query": "{{query}}", "context": "{{context}}"}
    if "platform" in endpoint.paths:
        if endpoint.paths.setdefault("path", ".") != ".":
            raise InputError("--intent requires --kind http, without --platform.")
    elif endpoint.paths and not endpoint.paths.keys() & {"path", "ranking", "reply"}:
        raise InputError("The output's path is missing: give --intent, --ranking or --reply.")


def _validate_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        is_absolute = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_absolute = False
    if not is_absolute or not url.isprintable() or " " in url or "{" in parts.netloc:
        raise InputError("--url must be an absolute URL, like http://localhost:5005/model/parse.")
    if parts.username is not None:
        raise InputError("--url must contain no password: use --header 'Authorization: ${NAME}'.")
    if set(PLACEHOLDER_PATTERN.findall(parts.path)) - {"id"}:
        raise InputError("In --url, {{query}} and {{context}} are allowed only after the “?”.")


def _validate_templates(endpoint: Endpoint) -> None:
    for name, value in endpoint.headers.items():
        has_log_text = set(PLACEHOLDER_PATTERN.findall(value)) - {"id"}
        is_printable = value and value.isascii() and value.isprintable()
        if has_log_text or not (HEADER_NAME_PATTERN.fullmatch(name) and is_printable):
            raise InputError("--header must be 'Name: value' in ASCII, without {{query}}.")
    texts = [endpoint.url, *(text for _name, text in _iter_strings(endpoint.template))]
    used_names = {name for text in texts for name in PLACEHOLDER_PATTERN.findall(text)}
    if unknown_names := used_names - set(PLACEHOLDER_NAMES):
        expected = ", ".join(f"{{{{{name}}}}}" for name in PLACEHOLDER_NAMES)
        raise InputError(f"Unknown placeholder {{{{{min(unknown_names)}}}}}; expected {expected}.")
    if "query" not in used_names and not endpoint.is_chat:
        raise InputError("--template or --url must contain {{query}}.")


def _validate_no_secrets(endpoint: Endpoint) -> None:
    parameters = parse_qsl(urlsplit(endpoint.url).query, keep_blank_values=True)
    fields = [*parameters, *endpoint.headers.items(), *_iter_strings(endpoint.template)]
    for name, value in fields:
        is_reference = VARIABLE_PATTERN.search(value) or PLACEHOLDER_PATTERN.search(value)
        if SECRET_NAME_PATTERN.search(name) and not is_reference:
            raise InputError(
                f"“{name}” looks like a key, and keys are never stored. Write its value as "
                "${NAME}, in single quotes, and set the environment variable NAME where "
                "Evalsite runs."
            )


def _iter_strings(node: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Yields each string of a template, with the name of its field."""
    if isinstance(node, dict):
        for key, child in node.items():
            yield from _iter_strings(child, key)
    elif isinstance(node, list):
        for child in node:
            yield from _iter_strings(child, name)
    elif isinstance(node, str):
        yield name, node

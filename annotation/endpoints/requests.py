"""Builds an HTTP request from an endpoint's templates."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote
from uuid import uuid4

from annotation.endpoints.models import Endpoint
from annotation.endpoints.secrets import VARIABLE_PATTERN, Secrets

PLACEHOLDER_PATTERN = re.compile(r"\{\{(.*?)\}\}")
PLACEHOLDER_NAMES = ("query", "context", "id")
# Substituted in one pass, so that a query that contains a placeholder or variable stays text.
SUBSTITUTION_PATTERN = re.compile(f"{VARIABLE_PATTERN.pattern}|{PLACEHOLDER_PATTERN.pattern}")


@dataclass(frozen=True)
class Payload:
    """The part of a request that varies between calls."""

    query: str = ""
    context: Sequence[Mapping[str, str]] = ()  # {"role", "text"} turns
    # Fields of a chat API's body. They override the template, and are sent verbatim.
    body_fields: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, repr=False)  # it contains secrets
class EndpointRequest:
    url: str
    headers: dict[str, str]
    body: Any


def build_request(endpoint: Endpoint, payload: Payload, secrets: Secrets) -> EndpointRequest:
    placeholders = {
        "query": payload.query,
        "context": "\n".join(turn["text"] for turn in payload.context),
        "id": uuid4().hex,
    }

    def get_value(match: re.Match[str]) -> str:
        return secrets[match[1]] if match[1] else placeholders[match[2]]

    def render_template(node: Any) -> Any:
        if isinstance(node, dict):
            return {name: render_template(child) for name, child in node.items()}
        if isinstance(node, list):
            return [render_template(child) for child in node]
        if node == "{{context}}":
            return list(payload.context)
        return SUBSTITUTION_PATTERN.sub(get_value, node) if isinstance(node, str) else node

    body = render_template(endpoint.template)
    if payload.body_fields:
        body |= payload.body_fields
    url = SUBSTITUTION_PATTERN.sub(lambda match: quote(get_value(match), safe=""), endpoint.url)
    return EndpointRequest(url, render_template(endpoint.headers), body)

import pytest
from django.test import Client

from evalsite.api.models import Token


@pytest.fixture
def api(engineer):
    """Calls the API with an engineer's token. Cookies play no part, so CSRF is checked."""
    headers = {"Authorization": f"Bearer {Token.issue(engineer, 'tests')}"}
    client = Client(enforce_csrf_checks=True, headers=headers)

    def call_api(method, path, json=None, **form):
        send = getattr(client, method)
        if json is None:
            return send(f"/api/{path}", form or None)
        return send(f"/api/{path}", json, content_type="application/json")

    return call_api

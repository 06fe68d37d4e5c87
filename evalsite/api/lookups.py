"""Finds the object that a request names, among those of the user's projects."""

from django.http import Http404
from django.utils.translation import gettext as _

from evalsite.accounts.access import Request
from evalsite.core.errors import InputError
from evalsite.core.names import Named
from evalsite.projects.access import get_object_for_member


def get_named_object[N: Named](request: Request, model: type[N], name: str) -> N:
    """The object that the URL names. One of another user's project is reported as missing."""
    try:
        return get_object_for_member(model, request.user, name=name)
    except Http404 as error:
        message = _("There is no %(kind)s named “%(name)s”.")
        raise Http404(message % {"kind": model._meta.verbose_name, "name": name}) from error


def get_referenced_object[N: Named](request: Request, model: type[N], name: str) -> N:
    """The same for a name in the request's body, where a missing object is bad input."""
    try:
        return get_named_object(request, model, name)
    except Http404 as error:
        raise InputError(str(error)) from error

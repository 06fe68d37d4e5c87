"""What the labelling script posts, and the checks that every posted answer passes."""

from dataclasses import dataclass
from functools import wraps
from typing import Any, Self

from django.http import HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from annotation.studies.locking import validate_open
from annotation.studies.models import Judgement, Study
from annotation.studies.questions.answers import Answers
from evalsite.accounts.access import View
from evalsite.core.errors import InputError

MAX_COMMENT_LENGTH = 2000
MAX_ID_LENGTH = 18  # digits that fit a 64-bit integer


@dataclass(frozen=True)
class Submission:
    keys: dict[str, list[int]]  # the chosen keys, by step name
    replaces: int | None = None  # the judgement that the page showed as current
    comment: str = ""
    flagged: bool = False

    @classmethod
    def from_data(cls, data: QueryDict) -> Self:
        comment = data.get("comment", "").replace("\0", "").strip()
        if len(comment) > MAX_COMMENT_LENGTH:
            message = _("A comment can have at most %(limit)d characters.")
            raise InputError(message % {"limit": MAX_COMMENT_LENGTH})
        keys = {
            name: [key for key in map(parse_integer, values) if key is not None]
            for name, values in data.lists()
        }
        return cls(keys, parse_integer(data.get("replaces", "")), comment, "flagged" in data)

    def is_stale(self, current: Judgement | None) -> bool:
        """Whether `current` was stored after the page was rendered. Reuse is no conflict."""
        return current is not None and current.pk != self.replaces and not current.is_reused

    def is_repeat_of(self, current: Judgement, answers: Answers) -> bool:
        return current.answers == answers and self.comment in ("", current.comment)


def parse_integer(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) <= MAX_ID_LENGTH else None


def validate_accepts_answers(study: Study) -> None:
    validate_open(study)
    if study.archived:
        raise InputError(_("The study is archived, so its queue is closed."))


def accepts_submissions(view: View) -> View:
    """Answer `outbox.js`: it retries after 401, and shows the text of 409 without retrying."""

    @never_cache
    @wraps(view)
    def handle_submission(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
        author_id = request.POST.get("user")
        if author_id and author_id != str(request.user.pk):  # another user has signed in since
            return HttpResponse(status=401)
        try:
            return view(request, **kwargs)
        except InputError as error:
            return HttpResponse(str(error), content_type="text/plain; charset=utf-8", status=409)

    return handle_submission

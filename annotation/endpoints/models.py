from typing import Self

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from annotation.logs.mapping.platforms import CHAT_PLATFORM
from evalsite.core.errors import InputError
from evalsite.core.names import Named
from evalsite.projects.models import Project

MAX_PROMPT_LENGTH = 100_000
MAX_CHAT_MODEL_LENGTH = 200


class EndpointQuerySet(models.QuerySet["Endpoint"]):
    def available_to(self, *projects: Project) -> Self:
        """The endpoints that any of `projects` may call."""
        allowed = Q(shared=True) | Q(projects__in=projects)
        return self.filter(allowed, removed=False).distinct()


class Endpoint(Named):
    """A model served at a URL. Secrets appear in it as `${VARIABLE}`, never as values."""

    class Kind(models.TextChoices):
        RASA = "rasa", "Rasa"
        OPENAI = "openai", _("Chat API")
        HTTP = "http", _("JSON over HTTP")

    kind = models.CharField(max_length=10, choices=Kind)
    url = models.TextField()
    headers = models.JSONField(default=dict, blank=True)
    template = models.JSONField(null=True, blank=True)  # the request body; null sends a GET
    # A replay or a judge may override it.
    chat_model = models.CharField(max_length=MAX_CHAT_MODEL_LENGTH, blank=True)
    send_personal_data = models.BooleanField(default=False)  # applies to chat APIs

    # Response parsing
    paths = models.JSONField(default=dict, blank=True)  # the fields of a log mapping's output
    slot_keys = models.JSONField(default=list, blank=True)
    unparsed = models.JSONField(default=list, blank=True)
    failed_when = models.TextField(blank=True)

    concurrency = models.PositiveSmallIntegerField(
        default=8, validators=[MinValueValidator(1), MaxValueValidator(256)]
    )
    rate = models.FloatField(null=True, blank=True, validators=[MinValueValidator(0.001)])
    timeout = models.FloatField(
        default=60, validators=[MinValueValidator(0.01), MaxValueValidator(3600)]
    )
    # A flag of its own, so that deleting an endpoint's last project does not share it.
    shared = models.BooleanField(default=True)
    projects = models.ManyToManyField(Project, related_name="+")  # its users, unless shared
    removed = models.BooleanField(default=False)  # soft deletion: replays and judges refer to it

    objects = EndpointQuerySet.as_manager()

    class Meta:
        ordering = ["name"]
        verbose_name = _("endpoint")
        verbose_name_plural = _("endpoints")

    @classmethod
    def get_available(cls, name: str, project: Project) -> Endpoint:
        """The error does not reveal whether another project has an endpoint of this name."""
        if endpoint := cls.objects.available_to(project).filter(name=name).first():
            return endpoint
        raise InputError(
            _("There is no endpoint named “%(name)s” in this project, or it was removed.")
            % {"name": name}
        )

    def validate_chat_options(self, chat_model: str, prompt: str) -> None:
        if (chat_model or prompt) and not self.is_chat:
            raise InputError(
                _("“%(name)s” is not a chat API, so it takes no chat model or system prompt.")
                % {"name": self.name}
            )
        if len(prompt) > MAX_PROMPT_LENGTH or len(chat_model) > MAX_CHAT_MODEL_LENGTH:
            raise InputError(
                _("A system prompt may have 100,000 characters, and a chat model's name 200.")
            )

    @property
    def is_chat(self) -> bool:
        return self.kind == self.Kind.OPENAI

    @property
    def has_chat_responses(self) -> bool:
        """True for a chat API, and for a plain service that responds like one."""
        return bool(self.paths.get("platform") == CHAT_PLATFORM)

    @property
    def takes_context(self) -> bool:
        return self.is_chat or self.has_context_placeholder

    @property
    def has_context_placeholder(self) -> bool:
        return "{{context}}" in str([self.url, self.template])

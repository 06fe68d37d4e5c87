"""Projects, logs and studies are identified by name, in commands and in URLs."""

import re
from typing import Self

from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext, gettext_lazy

from evalsite.core.errors import InputError

MAX_NAME_LENGTH = 100
NAME_PATTERN = re.compile(r"\w([\w .+()（）·、，：—【】「」《》-]*[\w+)）】」》])?")


def validate_name(name: str) -> None:
    if not NAME_PATTERN.fullmatch(name):
        raise ValidationError(
            gettext(
                "A name starts with a letter or digit, and holds only those, spaces and . _ - + ( )"
            )
        )


def validate_name_input(name: str) -> None:
    """Raises `InputError` for a `name` that the field `Named.name` would reject."""
    try:
        Named._meta.get_field("name").clean(name, None)
    except ValidationError as error:
        raise InputError(f"“{name}”: {error.messages[0]}") from error


def get_unused_name(stem: str, *named_models: type[Named]) -> str:
    """`stem`, with a numeric suffix if an instance of one of `named_models` has that name."""
    querysets = (model._default_manager.filter(name__startswith=stem) for model in named_models)
    taken = {name for queryset in querysets for name in queryset.values_list("name", flat=True)}
    names = [stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 2))]
    return next(name for name in names if name not in taken)


class Named(models.Model):
    name = models.CharField(
        gettext_lazy("name"), max_length=MAX_NAME_LENGTH, unique=True, validators=[validate_name]
    )

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name

    @classmethod
    def get_by_name(cls, name: str) -> Self:
        """Raises `InputError` if no instance has this name."""
        if instance := cls._default_manager.filter(name=name).first():
            return instance
        raise InputError(
            gettext("There is no %(kind)s named “%(name)s”.")
            % {"kind": cls._meta.verbose_name, "name": name}
        )

    @classmethod
    def validate_new_name(cls, name: str) -> None:
        validate_name_input(name)
        if cls._default_manager.filter(name=name).exists():
            raise InputError(
                gettext("The name “%(name)s” is in use by another %(kind)s.")
                % {"kind": cls._meta.verbose_name, "name": name}
            )

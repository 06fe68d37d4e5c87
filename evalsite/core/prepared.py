"""Queries that are compiled once and executed many times, for the request that saves a judgement.

Compiling a queryset takes several times as long as executing it. This module uses the ORM's
private compiler API, so pyproject.toml caps Django's minor version, and each prepared query is
tested against the queryset that it is built from.
"""

from collections.abc import Callable, Collection
from datetime import datetime
from functools import cached_property
from inspect import signature
from operator import itemgetter
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import Expression, Field, Model, QuerySet
from django.db.models.query import FlatValuesListIterable, ModelIterable, ValuesListIterable

type Argument = Model | datetime | str | int | Collection[int]

ROW_CLASSES = (ModelIterable, ValuesListIterable, FlatValuesListIterable)


class Placeholder(Expression):
    """Stands for the argument at `index` while the queryset is compiled."""

    def __init__(self, index: int) -> None:
        super().__init__(output_field=Field())
        self.index = index

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


class CompiledQuery:
    def __init__(self, queryset: Any, argument_count: int) -> None:
        self.model, self.row_class = queryset.model, queryset._iterable_class
        loads_relations = queryset.query.select_related or queryset._prefetch_related_lookups
        if loads_relations or self.row_class not in ROW_CLASSES:
            raise TypeError("A prepared query cannot use values, select_related or a prefetch.")
        self.compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, self.parameters = self.compiler.as_sql()
        if len({p.index for p in self.parameters if isinstance(p, Placeholder)}) < argument_count:
            raise TypeError("Each argument of a prepared query must be passed to a lookup.")
        self.sql_parts = sql.split("%s")
        columns = [column for column, _sql, _alias in self.compiler.select]
        self.converters = self.compiler.get_converters(columns)
        if self.row_class is ModelIterable:
            indexes = self.compiler.klass_info["select_fields"]
            self.field_names = [columns[index].target.attname for index in indexes]
            self.annotation_names = list(queryset.query.annotation_select)

    def fetch_rows(self, arguments: list[list[Any]]) -> list[Any]:
        """Each of `arguments` is a list of database values."""
        sql, parameters = self.sql_parts[0], []
        for parameter, part in zip(self.parameters, self.sql_parts[1:], strict=True):
            is_argument = isinstance(parameter, Placeholder)
            values = arguments[parameter.index] if is_argument else [parameter]
            sql += ", ".join(["%s"] * len(values)) + part
            parameters += values
        with connection.cursor() as cursor:
            cursor.execute(sql, parameters)
            rows = self.compiler.apply_converters(cursor.fetchall(), self.converters)
        if self.row_class is ModelIterable:
            return list(map(self._build_instance, rows))
        return list(map(tuple if self.row_class is ValuesListIterable else itemgetter(0), rows))

    def _build_instance(self, row: list[Any]) -> Any:
        field_count = len(self.field_names)
        instance = self.model.from_db(DEFAULT_DB_ALIAS, self.field_names, row[:field_count])
        vars(instance).update(zip(self.annotation_names, row[field_count:], strict=True))
        return instance


class PreparedRows[R]:
    """Decorates a function that builds a queryset. A call returns its rows as a list.

    The function may only pass its arguments to lookups; it cannot inspect them. An argument for
    `__in` is a collection of integers. `build_queryset` remains available for ordinary use.
    """

    def __init__(
        self, build_queryset: Callable[..., QuerySet[Any, R]], limit: int | None = None
    ) -> None:
        self.build_queryset, self.limit = build_queryset, limit
        self.argument_count = len(signature(build_queryset).parameters)

    def __call__(self, *arguments: Argument) -> list[R]:
        if len(arguments) != self.argument_count:
            raise TypeError(f"Expected {self.argument_count} arguments; got {len(arguments)}.")
        values = list(map(_adapt_argument, arguments))
        if not all(values):  # SQL has no empty list
            return list(self.build_queryset(*arguments)[: self.limit])
        return self._query.fetch_rows(values)

    @cached_property
    def _query(self) -> CompiledQuery:
        queryset = self.build_queryset(*map(Placeholder, range(self.argument_count)))
        return CompiledQuery(queryset[: self.limit], self.argument_count)


class PreparedQuery[R]:
    """As `PreparedRows`, but a call returns the first row, or None."""

    def __init__(self, build_queryset: Callable[..., QuerySet[Any, R]]) -> None:
        self.build_queryset = build_queryset
        self._fetch_rows = PreparedRows(build_queryset, limit=1)

    def __call__(self, *arguments: Argument) -> R | None:
        return next(iter(self._fetch_rows(*arguments)), None)


def _adapt_argument(argument: object) -> list[Any]:
    """None is refused because the ORM compiles it to IS NULL, whereas `= NULL` matches nothing."""
    value = argument.pk if isinstance(argument, Model) else argument
    if isinstance(value, datetime):
        return [connection.ops.adapt_datetimefield_value(value)]
    if isinstance(value, int | str):
        return [value]
    if isinstance(value, Collection) and all(isinstance(entry, int) for entry in value):
        return list(value)
    raise TypeError(f"Expected a saved model, datetime, str, int or integers; got {argument!r}.")

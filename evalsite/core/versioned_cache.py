"""Keeps derived values in each process's memory, and updates one when its version changes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from django.core.cache import cache


@dataclass
class _Slot[T]:
    content: tuple[object, T] | None = None  # one attribute, so threads see a matching pair


class VersionedCache[T]:
    """Holds the latest value of each of `max_key_count` keys. Do not modify a returned value.

    With a `shared_prefix`, a process that lacks a key starts from the value in Django's cache, and
    stores its update there. Such values must hold no users' text.
    """

    def __init__(self, max_key_count: int, shared_prefix: str = "") -> None:
        self._get_slot = lru_cache(max_key_count)(lambda key: _Slot[T]())
        self._shared_prefix = shared_prefix

    def get_value(self, key: str, version: object, update: Callable[[T | None], T]) -> T:
        """`update` gets the value of another version, if there is one."""
        slot, shared_key = self._get_slot(key), f"{self._shared_prefix}:{key}"
        content = slot.content
        # Later updates are not stored, since pickling a value takes longer than updating it.
        is_shared = content is None and bool(self._shared_prefix)
        if is_shared:
            content = cache.get(shared_key)
        if content is None or content[0] != version:
            content = version, update(content[1] if content else None)
            if is_shared:
                cache.set(shared_key, content)
        slot.content = content
        return content[1]

    def clear_memory(self) -> None:
        self._get_slot.cache_clear()

"""Conversations that are stored as a tree, because a turn was edited or answered several times."""

from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext_noop

from annotation.logs import paths
from annotation.logs.mapping.events import EventKind
from annotation.logs.mapping.message_formats import CHILDREN_KEYS, NODE_MAPS
from annotation.logs.mapping.messages import find_speaker, read_events
from annotation.logs.readers.source import Cells, Omission, Source

MESSAGES_KEY, BRANCHES_KEY = "messages", "other_branches"
OTHER_BRANCH = Omission(
    gettext_noop(
        "Messages on other branches of a conversation, whose text is in the metadata "
        "“other_branches”: %(count)d, first on line %(line)d."
    )
)

type Branches = tuple[list[Any], list[Any]]  # the main branch's messages, and all others


def find_tree(cells: Cells) -> str:
    """Return the key of the record's tree, or ""."""
    for key, value in cells.items():
        if isinstance(value, dict) and (
            NODE_MAPS[key] in cells if key in NODE_MAPS else _is_nested_tree(value)
        ):
            return key
    return ""


def flatten_trees(source: Source) -> None:
    """Replace each record's tree by the list of messages on its main branch."""
    if any(find_tree(record.cells) for record in source.sample):
        source.rewrite(_flatten_tree)


def _flatten_tree(cells: Cells) -> Iterator[Cells | Omission]:
    if not (key := find_tree(cells)):
        yield cells
        return
    if key in NODE_MAPS:
        main, others = _split_node_map(cells[key], cells[NODE_MAPS[key]])
    else:
        main, others = _split_nested_tree(cells[key])
    yield from [OTHER_BRANCH] * len(others)
    row = paths.remove_field(cells, [key]) | {MESSAGES_KEY: main}
    if other_texts := [event.text for event in read_events(others) if event.text]:
        row[BRANCHES_KEY] = "\n\n".join(other_texts)
    yield row


def _split_node_map(nodes: Cells, node_id: Any) -> Branches:
    """The main branch ends at `node_id`. Without that node, it ends at the last one."""
    remaining = {key: node for key, node in nodes.items() if isinstance(node, dict)}
    if str(node_id) not in remaining:
        node_id = next(reversed(remaining), None)
    branch = []
    while node := remaining.pop(str(node_id), None):  # popping also ends a cycle
        branch.append(node)
        node_id = node.get("parent")
    main, others = (
        [node["message"] for node in group if node.get("message")]
        for group in (reversed(branch), remaining.values())
    )
    return main, others


def _is_nested_tree(root: Cells) -> bool:
    return bool(_get_children(root)) and find_speaker(root)[1] in (EventKind.USER, EventKind.SYSTEM)


def _get_children(node: Cells) -> list[Cells]:
    lists = (node[key] for key in CHILDREN_KEYS if isinstance(node.get(key), list))
    return [child for child in next(lists, ()) if isinstance(child, dict)]


def _split_nested_tree(root: Cells) -> Branches:
    """The main branch follows each node's first child."""
    main: list[Cells] = []
    others: list[Cells] = []
    stack = [(root, main)]
    while stack:
        node, branch = stack.pop()
        branch.append({key: value for key, value in node.items() if key not in CHILDREN_KEYS})
        children = enumerate(_get_children(node))
        stack += reversed([(child, others if index else branch) for index, child in children])
    return main, others

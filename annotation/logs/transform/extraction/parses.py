"""SQL that reads a model's fields as an intent, slots, a ranking and a reply."""

import json

from annotation.logs import paths
from annotation.logs.mapping import platforms
from annotation.logs.mapping.platforms import Platform
from annotation.logs.mapping.spec import OutputPaths
from annotation.logs.sql import quote_literal
from annotation.logs.transform.extraction.cells import CellReader, Problem, RowCheck
from annotation.logs.transform.extraction.select import Fields, JSONFields

SLOTS_ONLY_INTENT = "(slots)"  # stands in for the intent in a file of entities alone


def read_parse(
    reader: CellReader,
    output: OutputPaths,
    query: str,
    *,
    threshold: float | None = None,
    unparsed: tuple[str, ...] = (),
) -> dict[str, str]:
    """Return SQL by part. `reply` and `ranking` are NULL where they follow from `intent`."""
    add_value = reader.add_value
    platform = platforms.PLATFORMS.get(output.platform, platforms.PARSE)
    is_record = output.path == "."
    cell = reader.read_structured_cell("" if is_record else output.path)
    answer = reader.fields if is_record else JSONFields(reader.select, cell)

    def read_part(own_path: str, platform_path: str) -> str:
        if own_path:
            return reader.read_structured_cell(own_path)
        return add_value(f"storable({answer.select_text(platform_path)})")

    name = read_part("", platform.intent)
    reply = read_part(output.reply, platform.reply)
    slots = read_part(output.slots, platform.slots)
    score = reader.read_number(
        read_part(output.confidence, platform.confidence), output.confidence or output.path
    )
    ranking = _read_ranking(
        reader, read_part(output.ranking, platform.ranking), output.ranking or output.path
    )
    if output.platform:
        is_answered = (
            f"{answer.test_exists(platform.marker)} AND NOT {_test_failure(answer, platform)}"
        )
        text = name if platform.intent else reply
    else:
        is_answered = f"""{_test_answered(reader.fields, output)}
            AND {answer.select_text("missing")} IS DISTINCT FROM 'true'"""
        is_parse = f"{cell} = '{{}}' OR {answer.test_exists(platform.marker)}"
        # An intent may be {"name": …, "confidence": …}, alone or inside a parse.
        text = f"""coalesce(CASE
            WHEN NOT starts_with({cell}, '{{') THEN {cell}
            WHEN {answer.test_exists("intent")} THEN if(is_json({name}), '', coalesce({name}, ''))
            WHEN {score} IS NOT NULL AND {answer.test_exists("name|label")}
                THEN coalesce({answer.select_text("name|label")}, '')
            WHEN {is_parse} THEN NULL ELSE {cell} END,
            {ranking}[1].intent, {"NULL" if output.path and output.reply else reply})"""
        if output.paths == [output.slots]:
            text = quote_literal(SLOTS_ONLY_INTENT)
    text = add_value(f"clean({add_value(f"coalesce({text}, '')")})")
    text, score, ranking = _apply_platform_rules(reader, answer, platform, text, score, ranking)

    error = reader.read_error(text, output.error, f"{text} = ''")
    is_answered = add_value(f"{is_answered} AND {error} IS NULL")
    unparsed = (*unparsed, *platform.unparsed)
    is_declined = (
        f"{reader.test_unparsed(text, unparsed)} OR {answer.test_condition(platform.unparsed_when)}"
    )
    top_intent = add_value(f"if({is_declined}, '', {text})")
    is_too_low = "false"
    if threshold is not None:
        is_too_low = (
            f"coalesce({score}, {ranking}[1].score) < {quote_literal(repr(threshold))}::DOUBLE"
        )
    intent = add_value(
        f"CASE WHEN NOT {is_answered} THEN NULL WHEN {is_too_low} THEN '' ELSE {top_intent} END"
    )
    has_reply = bool(output.reply or (output.platform and platform.reply))
    return _read_slots(reader, slots, intent, query, output.slots or output.path) | {
        "intent": intent,
        "reply": f"""CASE WHEN {is_answered} AND ({has_reply} OR {reply} IS NOT NULL)
            THEN clean(coalesce({reply}, '')) END""",
        "ranking": f"""CASE WHEN NOT {is_answered} THEN NULL
            WHEN len({ranking}) > 0 THEN list_filter({ranking},
                lambda entry: NOT {reader.test_unparsed("entry.intent", unparsed)})
            WHEN {score} IS NOT NULL AND {top_intent} <> ''
                THEN [{{intent: {top_intent}, score: {score}}}] END""",
        "error": f"""CASE WHEN NOT {is_answered}
            THEN coalesce({error}, storable({answer.select_text("error_msg|error")})[:200]) END""",
        "asked": f"CASE WHEN NOT {is_answered} THEN {answer.select_text('asked')} <> 'false' END",
    }


def _test_answered(fields: Fields, output: OutputPaths) -> str:
    path = output.path or output.ranking or output.reply or output.slots
    parents = (paths.INSIDE_ANSWER.sub("", p) or "." for p in paths.get_simple_paths(path))
    return fields.test_exists("|".join(parents))


def _test_failure(answer: Fields, platform: Platform) -> str:
    condition = paths.parse_condition(platform.missing_when)
    if condition is None:
        return "false"
    is_present = f"{answer.select_text(condition.path)} IS NOT NULL"
    return f"({is_present} AND {answer.test_condition(platform.missing_when)})"


def _apply_platform_rules(
    reader: CellReader, answer: Fields, platform: Platform, intent: str, score: str, ranking: str
) -> tuple[str, str, str]:
    add_value = reader.add_value

    def map_ranking(intent_sql: str, score_sql: str) -> str:
        entry = f"{{intent: {intent_sql}, score: {score_sql}}}"
        return add_value(f"list_transform({ranking}, lambda entry: {entry})")

    if platform.percent:
        score = add_value(f"scale_percent({score})")
        ranking = map_ranking("entry.intent", "scale_percent(entry.score)")
    if platform.intent_aliases:
        cases = (
            f"WHEN {quote_literal(k)} THEN {quote_literal(v)}"
            for k, v in platform.intent_aliases.items()
        )
        intent = add_value(f"CASE {intent} {' '.join(cases)} ELSE {intent} END")
    if platform.response_selector:
        selector = add_value(answer.select_text(platform.response_selector))
        full_intent = add_value(f"get_retrieval_intent({selector}, {intent})")
        ranking = map_ranking(
            f"if(entry.intent = {intent}, {full_intent}, entry.intent)", "entry.score"
        )
        intent = full_intent
    return intent, score, ranking


def _read_ranking(reader: CellReader, text: str, path: str) -> str:
    ranking = reader.add_value(
        f"CASE WHEN {text} <> '' THEN sort_ranking(parse_ranking({text})) END"
    )
    unnamed_count = f"len(list_filter({ranking}, lambda entry: entry.intent IS NULL))"
    is_bad = f"{text} <> '' AND ({ranking} IS NULL OR {unnamed_count} > 0)"
    reader.checks.append(RowCheck(is_bad, Problem.RANKING, text, path))
    return ranking


def _read_slots(
    reader: CellReader, text: str, intent: str, query: str, path: str
) -> dict[str, str]:
    """Return SQL for the slots as canonical JSON, and for their spans of the query."""
    add_value, given_keys = reader.add_value, reader.mapping.slot_keys
    usual_keys = platforms.SLOT_NAME_KEYS, platforms.SLOT_VALUE_KEYS, platforms.SLOT_TEXT_KEYS
    keys = [(*given_keys[index : index + 1], *usual) for index, usual in enumerate(usual_keys)]
    structure = dict.fromkeys([*keys[0], *keys[1], *keys[2], "role", "group"], "VARCHAR")
    structure |= {"start": "INTEGER", "end": "INTEGER"}
    name, value, span = (
        ", ".join(f"nullif(slot[{quote_literal(key)}], '')" for key in candidates)
        for candidates in keys
    )
    canonical = add_value(f"""CASE WHEN {text} IS NULL OR {text} = '[]' OR {intent} = '' THEN ''
        WHEN {not given_keys} AND is_canonical_slots({text}) THEN sort_slots({text}) END""")
    json_text = add_value(f"CASE WHEN {canonical} IS NULL THEN normalize_numbers({text}) END")
    parsed = add_value(f"""CASE
        WHEN {canonical} IS NOT NULL THEN NULL
        WHEN starts_with({text}, '[') THEN remove_repeated_spans(list_transform(
            try(from_json({json_text}, {quote_literal(json.dumps([structure]))})),
            lambda slot: {{
                name: coalesce({name}) || coalesce(':' || slot.role, '')
                    || coalesce('#' || slot.group, ''),
                value: coalesce({value}, {span}, ''),
                text: coalesce({span}, {query}[slot.start + 1 : slot.end]),
                start: slot.start}}))
        WHEN starts_with({text}, '{{') THEN parse_slot_object({json_text})
        WHEN NOT is_blank({text}) THEN parse_slot_text({text}) END""")
    slots = add_value(f"""CASE WHEN {canonical} IS NULL THEN list_sort(list_transform(
        {parsed}, lambda slot: {{
        name: clean(coalesce(slot.name, '')),
        value: normalize_slot_value(slot.value),
        text: storable(slot.text)}})) END""")
    is_bad = f"coalesce({slots}[1].name = '', {slots} IS NULL AND is_json({text}))"
    reader.checks.append(
        RowCheck(f"if({canonical} IS NULL, {is_bad}, false)", Problem.SLOTS, text, path)
    )
    pairs = f"list_transform({slots}, lambda slot: {{name: slot.name, value: slot.value}})"
    spans = f"list_transform({slots}, lambda slot: coalesce(slot.text, slot.value))"
    has_spans = f"len(list_filter({slots}, lambda slot: slot.text <> slot.value)) > 0"
    return {
        "slots": f"coalesce({canonical}, if(len({slots}) > 0, to_json({pairs})::VARCHAR, ''))",
        "slot_texts": f"""CASE WHEN {canonical} IS NULL AND {has_spans}
            THEN to_json({spans})::VARCHAR END""",
    }

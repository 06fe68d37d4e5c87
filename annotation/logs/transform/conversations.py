"""Links the rows of each conversation, so that `contexts` can rebuild their history."""

from pathlib import Path

lazy from duckdb import DuckDBPyConnection

from annotation.logs.contexts import MAX_WINDOW_EXCHANGES, MAX_WINDOW_SIZE
from annotation.logs.schema import (
    CONTEXT,
    CONVERSATION_KEY,
    CONVERSATION_NUMBER,
    HISTORY_DIGEST,
    HISTORY_SIZE,
    KEPT,
    POSITION,
    QUERY,
    TURN_NUMBER,
    WINDOW_START,
    ModelColumns,
)
from annotation.logs.sql import get_column_names
from annotation.logs.transform.assembly import Part
from annotation.logs.transform.parquet import write_parquet
from annotation.outputs.turns import BOT, USER

LINK_COLUMNS = [CONVERSATION_NUMBER, TURN_NUMBER, WINDOW_START, HISTORY_SIZE, HISTORY_DIGEST]
MAX_SKIPPED_EXCHANGES = 10
FIRST_MODEL = ModelColumns(0)


def link_rows(connection: DuckDBPyConnection, plan: str, parts: list[Part], order: str) -> str:
    """Return SQL for `plan` with `LINK_COLUMNS`. `parts[0]` is the main file.

    `order` is SQL on the main file that sorts the rows of one conversation.
    """
    main = parts[0]
    text_columns = (QUERY, CONTEXT, FIRST_MODEL.intent, FIRST_MODEL.reply, FIRST_MODEL.details)
    joins, sizes, digests = [], [], []
    for part in parts:
        stored_columns = get_column_names(connection, part.rows)
        names = [
            f"{name}::VARCHAR" for name in text_columns[part != main :] if name in stored_columns
        ]
        if not names:
            continue
        size = " + ".join(f"coalesce(strlen({name}), 0)" for name in names)
        connection.execute(f"""CREATE TEMP TABLE {part.name}_exchanges AS
            SELECT {POSITION}, {size} AS size, hash({", ".join(names)}) AS digest
            FROM {part.rows}""")
        joins.append(f"""LEFT JOIN {part.name}_exchanges {part.name}
            ON {part.name}.{POSITION} = plan.{part.name}_position""")
        sizes.append(f"coalesce({part.name}.size, 0)")
        digests.append(f"{part.name}.digest")
    connection.execute(f"""CREATE TEMP TABLE links AS
        WITH turns AS (
            SELECT {POSITION} AS main_position,
                min({POSITION}) OVER (PARTITION BY {CONVERSATION_KEY}) AS {CONVERSATION_NUMBER},
                row_number() OVER (PARTITION BY {CONVERSATION_KEY} ORDER BY {order}) - 1
                    AS {TURN_NUMBER}
            FROM {main.rows}
            WHERE {CONVERSATION_KEY} IS NOT NULL
                AND {POSITION} IN (SELECT main_position FROM {plan})
        ), histories AS (
            SELECT turns.*,
                coalesce(sum({" + ".join(sizes)}) OVER earlier, 0)::BIGINT AS {HISTORY_SIZE},
                bit_xor(hash({TURN_NUMBER}, {", ".join(digests)})) OVER earlier AS {HISTORY_DIGEST}
            FROM turns JOIN {plan} plan USING (main_position) {" ".join(joins)}
            WINDOW earlier AS (PARTITION BY {CONVERSATION_NUMBER} ORDER BY {TURN_NUMBER}
                ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
        )
        SELECT *, greatest(0, {TURN_NUMBER} - {MAX_WINDOW_EXCHANGES}, least(
            {TURN_NUMBER} - 1,
            min({TURN_NUMBER}) OVER (PARTITION BY {CONVERSATION_NUMBER} ORDER BY {HISTORY_SIZE}
                RANGE BETWEEN {MAX_WINDOW_SIZE} PRECEDING AND CURRENT ROW))) AS {WINDOW_START}
        FROM histories""")
    defaults = ", ".join(f"coalesce({name}, 0) AS {name}" for name in LINK_COLUMNS[1:])
    return f"""(SELECT plan.*, {CONVERSATION_NUMBER}, {defaults}
        FROM {plan} plan LEFT JOIN links USING (main_position))"""


def write_skipped_turns(
    connection: DuckDBPyConnection, main: Part, order: str, target: Path
) -> Part:
    """Return the turns of filtered-out rows, which stay in the context of the next kept row.

    The part has that row's `main_position`, and `turns`: the body of a JSON list.
    """
    stored_columns = get_column_names(connection, main.rows)
    values = FIRST_MODEL.get_stored_values(stored_columns)
    reply = f"coalesce({values[FIRST_MODEL.reply]}, {values[FIRST_MODEL.intent]})"
    context = f"nullif({CONTEXT}[2:-2], '')" if CONTEXT in stored_columns else "NULL"
    connection.execute(f"""CREATE TEMP TABLE skipped_rows AS
        SELECT * FROM (
            SELECT {POSITION}, {KEPT}, row_number() OVER conversation AS rank,
                first_value(if({KEPT}, {POSITION}, NULL) IGNORE NULLS) OVER (
                    conversation ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS main_position
            FROM {main.rows} WHERE {CONVERSATION_KEY} IS NOT NULL
            WINDOW conversation AS (PARTITION BY {CONVERSATION_KEY} ORDER BY {order})
        ) WHERE NOT {KEPT} AND main_position IS NOT NULL
        QUALIFY rank = 1 OR row_number() OVER (PARTITION BY main_position ORDER BY rank DESC)
            <= {MAX_SKIPPED_EXCHANGES}""")
    sql = f"""
        SELECT main_position, string_agg(concat_ws(',',
            {context},
            if({QUERY} <> '', to_json({{role: '{USER}', text: {QUERY}}}), NULL),
            if({reply} <> '', to_json({{role: '{BOT}', text: {reply}}}), NULL)
        ).nullif(''), ',' ORDER BY rank) AS turns
        FROM {main.rows} file JOIN skipped_rows USING ({POSITION}) GROUP BY main_position"""
    return Part("skipped", write_parquet(connection, sql, target))

"""A DuckDB instance is reused, and nothing of one use may reach the next."""

import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import duckdb
import pytest

from annotation.logs import database, table
from annotation.logs.database import open_connection


@pytest.fixture(autouse=True)
def started_instances(monkeypatch):
    """One entry per instance that the test starts. None is closed for being slow."""
    started_instances, connect = [], duckdb.connect
    database._take_idle_instance()
    monkeypatch.setattr(database, "MAX_REUSABLE_SECONDS", 600)
    monkeypatch.setattr(
        duckdb, "connect", lambda **options: started_instances.append(options) or connect(**options)
    )
    return started_instances


@pytest.fixture
def run_sql(tmp_path_factory):
    def run_sql(sql):
        with open_connection(tmp_path_factory.mktemp("scratch")) as connection:
            return connection.execute(sql).fetchall()

    return run_sql


def test_reused_instance_has_an_empty_database(run_sql, started_instances):
    for value in "ab":
        sql = f"""CREATE TYPE e AS ENUM ('{value}'); CREATE MACRO m() AS enum_first(NULL::e);
            CREATE TABLE a AS SELECT m(); CREATE TEMP TABLE b AS FROM a; CREATE VIEW c AS FROM b;
            FROM c"""
        assert run_sql(sql) == [(value,)]
    assert len(started_instances) == 1


@pytest.mark.parametrize(
    "assignment",
    [
        *("memory_limit = '2GB'", "threads = 7", "GLOBAL parquet_metadata_cache = true"),
        "TimeZone = 'Pacific/Apia'",
    ],
)
def test_setting_does_not_outlive_its_connection(run_sql, assignment):
    sql = f"SELECT current_setting('{assignment.split()[-3]}')"
    initial = run_sql(sql)
    assert run_sql(f"SET {assignment}; {sql}") != initial
    assert run_sql(sql) == initial


@pytest.mark.parametrize("min_cached_size", [0, table.MIN_CACHED_FILE_SIZE])
def test_logs_that_share_a_descriptor_keep_their_own_rows(
    import_content, read_columns, monkeypatch, min_cached_size
):
    monkeypatch.setattr(table, "MIN_CACHED_FILE_SIZE", min_cached_size)
    logs = {query: import_content(f"query\n{query}\n") for query in "ab"}
    for log in logs.values():  # neither size nor modification time tells the files apart
        os.utime(log.table.path, (10**9, 10**9))
    for query in "abab":
        assert read_columns(logs[query], "min(query), max(query)") == [(query, query)]


def test_each_connection_spills_to_its_own_directory(tmp_path):
    for name in "ab":
        (directory := tmp_path / name).mkdir()
        with open_connection(directory) as connection:
            connection.execute("""SET memory_limit = '10MB';
                CREATE TEMP TABLE t AS SELECT hash(range) FROM range(3000000);
                SET memory_limit = '600MB'""")
            assert any((directory / "spill").iterdir())


def test_failed_block_closes_its_instance(run_sql, started_instances):
    with suppress(duckdb.Error):
        run_sql("CREATE TABLE t (n INTEGER); SELECT error('failed')")
    assert run_sql("SHOW TABLES") == []
    assert len(started_instances) == 2


def test_concurrent_reads_are_isolated(import_content, read_columns):
    logs = {query: import_content(f"query\n{query}\n") for query in "abcd"}
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(read_columns, [*logs.values()] * 10)
    assert list(results) == [[query] for query in logs] * 10


def test_idle_instance_is_closed_after_the_timeout(run_sql, started_instances, monkeypatch):
    monkeypatch.setattr(database, "IDLE_TIMEOUT", 1)
    run_sql("SELECT 1")
    database._idle_instances[0].idle_timer.join()
    run_sql("SELECT 1")
    assert len(started_instances) == 2


@pytest.mark.filterwarnings("ignore:.*multi-threaded")  # other tests leave threads running
def test_forked_process_starts_its_own_instance(run_sql, started_instances):
    def run_in_child():
        assert run_sql("SELECT count(*) FROM range(1000000)") == [(1_000_000,)]
        assert len(started_instances) == 2

    run_sql("SELECT 1")
    child = multiprocessing.get_context("fork").Process(target=run_in_child, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0

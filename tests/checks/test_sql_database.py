"""The `sql` check against a real database, which is also the oracle for transpiled queries."""

import re
import sqlite3
from contextlib import closing

import pytest

from tareweight.checks import sql_dialects
from tareweight.core.errors import InputError
from tests.support.checking import get_outcome, get_outcomes, get_reason
from tests.support.stores import postgres  # noqa: F401

SCHEMA = """
    CREATE TABLE orders (id int, customer text, total numeric, placed timestamp, data jsonb, tags text[]);
    CREATE TABLE customers (id int, name text);
    CREATE VIEW totals AS SELECT customer, sum(total) FROM orders GROUP BY 1;"""
PASSING_QUERIES = [
    "SELECT customer, count(*) FROM orders GROUP BY 1 ORDER BY count DESC",
    "SELECT t.sum FROM (SELECT sum(total) FROM orders) t",
    "WITH t AS (SELECT max(total)::int, count(*) FILTER (WHERE id > 1) FROM orders) SELECT max, count FROM t",
    "SELECT rank() OVER (ORDER BY id) FROM orders ORDER BY rank",
    "SELECT sum FROM totals",
    "SELECT o.id FROM orders o JOIN customers c ON c.name = o.customer ORDER BY id",
    "SELECT date_trunc('month', placed), sum(total) FROM orders GROUP BY 1 ORDER BY date_trunc",
    "SELECT extract(year FROM placed) FROM orders WHERE placed > now() - interval '7 days'",
    "SELECT name FROM customers WHERE EXISTS (SELECT FROM orders)",
    "SELECT id FROM orders WHERE customer = $1 OR customer = 'a;b' -- c;d",
]
OTHER_VALID_QUERIES = [
    "SELECT date_part('year', placed) FROM orders ORDER BY date_part",
    "SELECT t.now FROM (SELECT now()) t",
    "SELECT t.btrim FROM (SELECT trim(customer) FROM orders) t",
    "SELECT t.substr FROM (SELECT substr(customer, 1) FROM orders) t",
    "SELECT (SELECT id FROM orders ORDER BY abs(id - c.id) LIMIT 1) FROM customers c",
    "SELECT string_agg(customer, ',' ORDER BY id) FROM orders ORDER BY string_agg",
    "SELECT column1 FROM (VALUES (1), (2)) v",
    "SELECT data ? 'a', tags[1:2], $$a;b$$, E'\\';' FROM orders",
    "SELECT * FROM orders FULL JOIN customers USING (id) ORDER BY id",
    "SELECT tableoid, current_role FROM orders",
    "SELECT id FROM orders ORDER BY id USING <",
    "SELECT id FROM orders FETCH FIRST 3 ROWS ONLY",
    "SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY total) FROM orders",
    "SELECT id FROM orders UNION SELECT id FROM customers ORDER BY id",
    "SELECT id FROM ONLY orders",
    "SELECT j.id FROM orders JOIN customers USING (id) AS j",
    "TABLE orders",
    "VALUES (1)",
]
INVALID_QUERIES = [
    "SELECT count FROM orders",
    "SELECT t.avg FROM (SELECT sum(total) FROM orders) t",
    "SELECT date_trunc('month', shipped) FROM orders",
    "SELECT id FROM orders, customers",
    "SELEC 1",
    "SELECT 1; DELETE FROM orders",
    "WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone",
    "SELECT * INTO copied FROM orders",
]


@pytest.fixture
def database(postgres):  # noqa: F811
    import psycopg

    with psycopg.connect(postgres, autocommit=True) as connection:
        connection.execute(f"{SCHEMA} INSERT INTO orders (id) VALUES (1); CREATE SEQUENCE counter")
        yield connection, {"sql": {"url": postgres}}


def get_outcomes_by_query(check, queries):
    return dict(zip(queries, get_outcomes(check, *queries), strict=True))


def test_transpiled_outcomes_never_contradict_postgres(database):
    _, url_check = database
    valid_queries = PASSING_QUERIES + OTHER_VALID_QUERIES
    expected = dict.fromkeys(valid_queries, "pass") | dict.fromkeys(INVALID_QUERIES, "fail")
    assert get_outcomes_by_query(url_check, list(expected)) == expected
    transpiled = get_outcomes_by_query({"sql": {"schema": SCHEMA, "dialect": "postgres"}}, list(expected))
    allowed_unscored = {query: "pass" for query in OTHER_VALID_QUERIES if transpiled[query] == "unscored"}
    assert transpiled | allowed_unscored == expected


def test_running_a_portable_query_directly_gives_the_transpiled_outcome(monkeypatch):
    check = {"sql": {"schema": SCHEMA, "dialect": "postgres"}}
    queries = PASSING_QUERIES + OTHER_VALID_QUERIES + INVALID_QUERIES
    queries += [
        f"SELECT {items} FROM orders o WHERE o.id > 1.5;" for items in ("*", "max(id)", "'a''b'", "x")
    ]
    outcomes = get_outcomes_by_query(check, queries)
    monkeypatch.setattr(sql_dialects, "_PORTABLE_QUERY", re.compile("(?!)"))
    assert get_outcomes_by_query(check, queries) == outcomes


def test_postgres_checks_types_and_grouping_and_runs_nothing(database):
    connection, check = database
    assert "GROUP BY" in get_reason(check, "SELECT customer, sum(total) FROM orders")
    assert get_outcome(check, "SELECT id + customer FROM orders") == "fail"
    writes = [
        "COMMIT; DELETE FROM orders",
        "SELECT * FROM orders FOR UPDATE",
        "TRUNCATE orders",
        "SET a.b = 1",
    ]
    assert get_outcomes(check, *writes, "SELECT nextval('counter')") == ["fail"] * 4 + ["pass"]
    assert connection.execute("SELECT count(*), nextval('counter') FROM orders").fetchone() == (1, 1)


def test_sqlite_file_is_opened_read_only(tmp_path, monkeypatch):
    with closing(sqlite3.connect("test.db")) as connection:
        connection.execute("CREATE TABLE t (a)")
    content = (tmp_path / "test.db").read_bytes()
    monkeypatch.setenv("DATABASE", "sqlite:///test.db")
    answers = ("SELECT a FROM t", "SELECT b FROM t", "WITH x AS (SELECT 1) INSERT INTO t VALUES (1)")
    assert get_outcomes({"sql": {"url": "${DATABASE}"}}, *answers) == ["pass", "fail", "fail"]
    assert (tmp_path / "test.db").read_bytes() == content


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("sqlite:///missing.db", "cannot open"),
        ("${NO_SUCH_VARIABLE}", "not set"),
        ("user:CANARY@host", "must look like"),
        ("mysql://user:CANARY@host/db", "supports PostgreSQL and SQLite"),
    ],
)
def test_invalid_url_is_reported_without_its_password(url, message):
    with pytest.raises(InputError, match=message) as error_info:
        get_outcome({"sql": {"url": url}}, "SELECT 1")
    assert "CANARY" not in str(error_info.value)

from pathlib import Path

import pytest

from tareweight.core.errors import InputError
from tests.support.checking import get_outcome, get_outcomes, get_reason

SQLITE_CHECK = {
    "sql": {
        "schema": """PRAGMA foreign_keys=OFF; BEGIN;
            CREATE TABLE orders (id INTEGER PRIMARY KEY, name TEXT, total REAL, placed TEXT);
            CREATE VIRTUAL TABLE notes USING fts5(body);
            INSERT INTO orders VALUES (1, 'Ann', 2.5, '2024-01-01'); COMMIT;""",
        "timeout": 0.1,
    }
}
POSTGRES_CHECK = {
    "sql": {
        "dialect": "postgres",
        "schema": r"""\restrict key
            SET client_encoding = 'UTF8';
            CREATE EXTENSION IF NOT EXISTS citext;
            CREATE TYPE state AS ENUM ('new', 'paid');
            CREATE FUNCTION f() RETURNS int AS $$ BEGIN RETURN 1; END; $$ LANGUAGE plpgsql;
            CREATE TABLE public.orders (id serial PRIMARY KEY, name varchar(9), status state,
                tags text[], data jsonb, placed timestamptz DEFAULT now());
            ALTER TABLE ONLY public.orders ADD CONSTRAINT one UNIQUE (name);
            ALTER TABLE orders ADD COLUMN total numeric(9, 2);
            CREATE INDEX ON orders USING gin (data);
            CREATE VIEW big AS SELECT id FROM public.orders WHERE total > 9;
            CREATE VIEW aged AS SELECT age(placed) AS old FROM orders;""",
    }
}
INFINITE_CTE = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"


@pytest.mark.parametrize("check", [SQLITE_CHECK, POSTGRES_CHECK])
@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("SELECT name, sum(total) FROM orders GROUP BY 1;", "pass"),
        ("-- all; of them\nselect * from orders where name = 'a;b'; -- done", "pass"),
        ('SELECT "name" FROM "orders"; SELECT 2', "pass"),
        ("SELECT id FROM orders WHERE id = $1 OR name = :name", "pass"),
        ("Try this:\n```sql\nSELECT id FROM orders\n```\nIt gives:\n```\nid\n1\n```", "pass"),
        ("```SELECT id FROM orders```", "pass"),
        ("SELECT price FROM orders", "fail"),
        ('SELECT id, "price" FROM orders', "fail"),
        ("SELECT * FROM customers", "fail"),
        ("SELECT id FROM orders a, orders b", "fail"),
        ("SELEC id FORM orders", "fail"),
        ("SELECT", "fail"),
        ("SELECT 'open", "fail"),
        ("Sorry", "fail"),
        ("", "fail"),
        (" ; -- nothing\n/* here */", "fail"),
        ("SELECT 1; DROP TABLE orders", "fail"),
        ("WITH x AS (SELECT 1) DELETE FROM orders", "fail"),
        ("UPDATE orders SET total = 0", "fail"),
        ("BEGIN", "fail"),
        pytest.param("SELECT 1 " + " " * 100_000, "unscored", id="too long"),
    ],
)
def test_only_valid_read_only_queries_pass(check, answer, expected):
    assert get_outcomes(check, answer, "SELECT id FROM orders") == [expected, "pass"]


def test_sqlite_specific_features_are_supported():
    answers = [
        'SELECT strftime("%Y", placed) FROM orders WHERE name = "Ann" OR name IN ("Bo", "Cy")',
        "SELECT value FROM json_each('[1]')",
        "SELECT printf('%.*c', 2000000000, 'x'), json_group_array(id), json_group_object(1, 2) FROM orders",
        "SELECT * FROM notes WHERE notes MATCH 'a'",
        "SELECT [name], CAST(x'ff' AS TEXT) FROM orders",
    ]
    assert get_outcomes(SQLITE_CHECK, *answers) == ["pass"] * 5
    assert get_reason(SQLITE_CHECK, "SELECT price FROM orders") == "does not run: no such column: price"
    assert get_outcomes(SQLITE_CHECK, "SELECT 1\0", "SELECT '\ud800'", "SELECT now()") == ["fail"] * 3


def test_queries_cannot_access_files():
    answers = [
        "ATTACH 'created.db' AS other",
        "VACUUM INTO 'created.db'",
        "EXPLAIN ATTACH 'created.db' AS other",
        "PRAGMA query_only = OFF",
        "SELECT load_extension('./created')",
        "SELECT writefile('created.txt', 'x')",
    ]
    assert set(get_outcomes(SQLITE_CHECK, *answers)) == {"fail"}
    with pytest.raises(InputError):
        get_outcome({"sql": {"schema": "CREATE TABLE t (a); ATTACH 'created.db' AS other"}}, "")
    assert not list(Path().iterdir())


def test_time_and_memory_are_limited():
    answers = [
        f"{INFINITE_CTE} SELECT count(*) FROM n",
        f"{INFINITE_CTE} SELECT i FROM n",
        f"{INFINITE_CTE} SELECT randomblob(90000) FROM n ORDER BY 1",
        "SELECT zeroblob(900000000)",
        "WITH RECURSIVE s(x) AS (SELECT 'a' UNION ALL SELECT x || x FROM s) SELECT x FROM s",
    ]
    assert get_outcomes(SQLITE_CHECK, *answers, "SELECT 1") == ["unscored"] * 5 + ["pass"]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("SELECT o.total::int FROM public.orders o WHERE name ILIKE 'a%'", {"pass"}),
        ("SELECT DISTINCT ON (name) id FROM orders ORDER BY name, id", {"pass"}),
        ("SELECT id FROM big", {"pass"}),
        ("SELECT name FROM big", {"fail"}),
        ("SELECT * INTO copy FROM orders", {"fail"}),
        ("SELECT my_own_function(id) FROM orders", {"unscored"}),
        *[
            (query, {"pass", "unscored"})
            for query in (
                "SELECT old FROM aged",
                "SELECT date_trunc('month', placed) FROM orders WHERE placed > now() - interval '7 days'",
                "SELECT extract(year FROM placed), data->>'a', tags[1] FROM orders",
                "SELECT t FROM orders, unnest(tags) t",
                "SELECT * FROM generate_series(1, 3) g(n)",
                "SELECT table_name FROM information_schema.tables",
                "SELECT row_to_json(o) FROM orders o",
                "SELECT x.n FROM orders o, LATERAL (SELECT o.id AS n) x",
                "SELECT name, count(*) FROM orders GROUP BY ROLLUP (name)",
                "SELECT a FROM (VALUES (1), (2)) v(a)",
                "(SELECT id FROM orders LIMIT 1) UNION (SELECT 2)",
                "EXPLAIN SELECT 1",
                "SELECT current_user, localtimestamp",
            )
        ],
    ],
)
def test_valid_postgres_never_fails(answer, expected):
    assert get_outcome(POSTGRES_CHECK, answer) in expected


@pytest.mark.parametrize(
    ("dialect", "schema", "query"),
    [
        (
            "mysql",
            "CREATE TABLE `t` (`a` int AUTO_INCREMENT, KEY (`a`)) ENGINE=InnoDB",
            'SELECT `a`, "x" FROM t',
        ),
        ("mssql", "CREATE TABLE [dbo].[t] ([a] int IDENTITY(1,1))\nGO\n", "SELECT TOP 3 [a] FROM dbo.t"),
        ("bigquery", "CREATE TABLE `p.d.t` (a INT64)", "SELECT a FROM `p.d.t`"),
        ("snowflake", "CREATE OR REPLACE TABLE d.s.t (a NUMBER)", "SELECT IFF(a > 1, 1, 0) FROM t"),
    ],
)
def test_other_dialects_are_transpiled(dialect, schema, query):
    check = {"sql": {"schema": schema, "dialect": dialect}}
    assert get_outcomes(check, query, "SELECT b FROM t") == ["pass", "fail"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (None, "must be a file"),
        ("missing.sql", "cannot read"),
        ("blank.sql", "creates no table"),
        ("CREATE TABLE t (a int DEFAULT now())", "dialect: postgres"),
        ({"schema": "blank.sql", "dialect": "postgress"}, "Did you mean 'postgres'"),
        ({"schema": "CREATE TABLE t (a int", "dialect": "postgres"}, "line 1"),
    ],
)
def test_invalid_schema_raises_input_error(options, message):
    Path("blank.sql").write_text("-- to do")
    with pytest.raises(InputError, match=message):
        get_outcome({"sql": options}, "SELECT 1")

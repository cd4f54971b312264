"""Real databases, each of which can evaluate an expression on every row of a frame."""

import datetime as dt
import os
import sqlite3

import polars as pl
import pytest

POSTGRES_TYPES = {
    pl.Float64: "float8",
    pl.Float32: "float4",
    pl.Int64: "int8",
    pl.Boolean: "bool",
    pl.String: "text",
    pl.Enum: "text",
    pl.Date: "date",
    pl.Time: "time",
    pl.Duration: "interval",
    pl.Datetime: "timestamp",
}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def in_sqlite(table, expressions):
    def stored(cell):
        if isinstance(cell, dt.timedelta):
            return cell // dt.timedelta(microseconds=1)
        return cell.isoformat() if isinstance(cell, dt.date | dt.time) else cell

    database = sqlite3.connect(":memory:")
    try:
        database.execute(f"CREATE TABLE t ({', '.join(map(quoted, table.columns))})")
        rows = ([stored(cell) for cell in row] for row in table.rows())
        database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * table.width)})", rows)
        return [database.execute(f"SELECT {sql} FROM t").fetchall() for sql in expressions]
    finally:
        database.close()


def in_duckdb(table, expressions):
    with pytest.importorskip("duckdb").connect() as database:
        database.from_arrow(table.to_arrow()).create("t")
        return [database.execute(f"SELECT {sql} FROM t").fetchall() for sql in expressions]


def in_postgres(table, expressions):
    if not (address := os.environ.get("WEALD_TEST_POSTGRES")):
        pytest.skip("needs a PostgreSQL server, named in WEALD_TEST_POSTGRES; .ci/run starts one")
    import psycopg

    def declared(name, dtype):
        zone = "tz" if getattr(dtype, "time_zone", None) else ""
        return f"{quoted(name)} {POSTGRES_TYPES[dtype.base_type()]}{zone}"

    with psycopg.connect(address) as database:
        database.execute("SET jit = off")
        columns = ", ".join(declared(*column) for column in table.schema.items())
        database.execute(f"CREATE TEMPORARY TABLE t ({columns})")
        with database.cursor().copy("COPY t FROM STDIN") as copy:
            for row in table.rows():
                copy.write_row(row)
        return [database.execute(f"SELECT {sql} FROM t").fetchall() for sql in expressions]


DATABASES = {"sqlite": in_sqlite, "duckdb": in_duckdb, "postgres": in_postgres}


def answers(dialect, table, *expressions):
    """A list of each expression's values."""
    return [[row[0] for row in rows] for rows in DATABASES[dialect](table, expressions)]

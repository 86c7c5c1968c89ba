"""A connection that lives on does not grow. Valgrind cannot tell, as a memory context is never lost."""

from support import CYCLE, FLAGGED, config, create_stream, create_view, field

ROUNDS = 100
OVERFLOW = "abs(-9223372036854775778 - t)"  # From t = 30 on.
WORK = """
    SELECT * FROM w; SELECT * FROM w LIMIT 1;
    INSERT INTO r VALUES (20, -1, true); SELECT wr_refresh('s');
    DELETE FROM r WHERE v = -1; SELECT wr_refresh('s');
    SELECT * FROM wr_status('s'); SELECT * FROM wr_check('s');
    SELECT wr_median(v), wr_describe(wr_unique_state(v)) FROM r GROUP BY t % 5;
    SELECT wr_median(v) OVER (ORDER BY t ROWS 5 PRECEDING), wr_cycle(flag) OVER (ORDER BY t) FROM r LIMIT 9"""
FAILURES = [
    "SELECT * FROM bad_row",
    "SELECT * FROM bad_sql",
    f"SELECT wr_median(v), wr_sum({OVERFLOW}) FROM r",
]


def test_memory_contexts_keep_their_size(new_cluster):
    # What autovacuum does to a table changes the server's own caches.
    pg = new_cluster({"autovacuum": "off"}).create_database()

    def bytes_after(rounds: int) -> int:
        for _ in range(rounds):
            pg.execute(WORK)
            for failure in FAILURES:
                pg.error(failure)
        return pg.value("SELECT sum(used_bytes) FROM pg_backend_memory_contexts")

    pg.create_table("r", FLAGGED, [(t, t, t % 7 == 0) for t in range(50)])
    settings = config(CYCLE, field("median", "v"), field("integral", "v"))
    create_view(pg, settings)
    create_stream(pg, settings)
    create_view(pg, config(CYCLE, preconditions=["v < 30"]), "bad_row")
    create_view(pg, config(CYCLE, field("sum", expression=OVERFLOW)), "bad_sql")

    warm = bytes_after(10)
    assert bytes_after(ROUNDS) - warm < 16 * ROUNDS

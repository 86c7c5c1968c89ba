"""A stream on each shard, read and managed as one."""

from collections import Counter

from support import bag, field, refresh, status, tumbling, wait_for

from .plant import CONFIGS, HOURLY, MACHINES, config, readings


def assert_sound(plant):
    plant.db.execute("SELECT wr_advance('w')")
    plant.assert_right()
    assert plant.db.rows("SELECT * FROM wr_check('w')") == []


def test_it_follows_its_source(plant):
    plant.distribute(CONFIGS["cycles"], "stream")
    assert plant.db.value("SELECT kind FROM wr_list() WHERE name = 'w'") == "sharded stream"
    assert_sound(plant)
    plant.insert(readings(50, seed=1))
    assert status(plant.db, "w")["pending"] == 50
    plant.change("UPDATE {} SET v = v / 3 WHERE v > 1000")
    plant.change("DELETE FROM {} WHERE v < -1500")
    assert plant.db.rows("SELECT * FROM wr_check('w')") != []
    logged = plant.db.value("SELECT count(*) FROM w_changes")
    assert refresh(plant.db, "w") == plant.db.value("SELECT count(*) FROM w_changes") - logged > 0
    assert_sound(plant)

    replayed = Counter()
    for record in plant.db.records("SELECT * FROM w_changes ORDER BY window_shard, change_id"):
        change, _, _ = (record.pop(column) for column in ("change", "change_id", "window_shard"))
        replayed.update(dict.fromkeys(bag([record]), change))
    assert +replayed == bag(plant.db.records("SELECT * FROM w"))


def test_calls_without_a_name_include_it(plant):
    plant.distribute(HOURLY, "stream")
    plant.insert(readings(5, seed=2))
    assert plant.db.rows("SELECT name, pending FROM wr_status()") == [("w", 5)]
    assert plant.db.value("SELECT wr_refresh()") >= 2
    assert status(plant.db, "w")["pending"] == 0


def test_each_shard_has_its_own_watermark(plant):
    plant.distribute(HOURLY, "stream")
    before = status(plant.db, "w")["watermark"]
    assert "2024-01-01 09:" < before < "2024-01-01 10:"
    plant.insert([("can", "2024-01-01 12:00Z", 1, "run", False)])
    refresh(plant.db, "w")
    last_hour = dict(plant.db.rows("SELECT machine, window_complete FROM w WHERE ts = '2024-01-01 09:00Z'"))
    assert last_hour["can"] and not all(last_hour.values())
    assert status(plant.db, "w")["watermark"] <= "2024-01-01 10:"
    plant.db.execute("SELECT wr_advance('w', timestamptz '2024-01-01 12:00Z')")
    assert status(plant.db, "w")["watermark"] == "2024-01-01 12:00:00"
    assert plant.db.rows("SELECT machine FROM w WHERE NOT window_complete") == [("can",)]


def test_live_reads_and_flushes(plant):
    plant.distribute(config(live=True, emit_window="when_complete"), "stream")
    assert plant.db.value("SELECT wr_flush('w')") == 8
    plant.db.execute("SELECT wr_advance('w')")
    plant.insert(readings(20, seed=3))
    plant.assert_right("w_live", "machine <> 'lid'")


def test_a_purge_keeps_the_results(plant):
    plant.distribute(HOURLY, "stream")
    old = plant.db.value("SELECT count(*) FROM r WHERE ts < '2024-01-01 05:00Z'")
    assert plant.db.value("SELECT wr_purge('r', timestamptz '2024-01-01 05:00Z')") == old > 0
    assert plant.db.value("SELECT count(*) FROM r") == 1000 - old
    plant.db.execute("SELECT wr_distribute('w')")
    assert_sound(plant)
    plant.db.insert("r", [("can", "2024-01-01 01:00Z", 1, "run", False)])
    assert_sound(plant)
    assert plant.db.column("SELECT record ->> 'machine' FROM w_rejects") == ["can"]


def test_a_freeze_and_a_reset(plant):
    plant.distribute(config(allowed_lateness=0), "stream")
    assert plant.db.value("SELECT wr_freeze('r', timestamptz '2024-01-01 02:00Z')") == 1
    plant.db.execute("DELETE FROM r WHERE ts < '2024-01-01 02:00Z'")
    plant.insert([(machine, "2024-01-01 03:00Z", 1, "run", False) for machine in MACHINES])
    refresh(plant.db, "w")
    assert status(plant.db, "w")["rejected_rows"] == 8
    assert plant.db.value("SELECT wr_reset('w', ?)", HOURLY) >= 16
    assert plant.db.value("SELECT config FROM wr_list() WHERE name = 'w'") == HOURLY
    assert_sound(plant)


def test_a_new_config_reaches_every_shard(plant):
    plant.distribute(HOURLY, "stream")
    other = config(tumbling("2 hours"), field("max", "v"), live=True)
    assert plant.db.value("SELECT wr_rebuild('w', ?)", other) > 0
    plant.db.execute("SELECT wr_replace('expected', 'plain', ?)", other)
    assert_sound(plant)
    plant.assert_right("w_live")
    assert plant.db.value("SELECT wr_rebuild('w')") == 0
    plant.distribute(HOURLY, None)
    assert_sound(plant)


def test_a_failed_refresh_changes_no_shard(plant):
    plant.distribute(config(preconditions=["v < 1e9"]), "stream")
    plant.insert([*readings(40, seed=4), ("jar", "2024-01-01 01:00Z", 2e9, "run", False)])
    assert "precondition" in plant.db.error("SELECT wr_refresh('w')")
    plant.db.execute("SET default_transaction_read_only = on")
    assert status(plant.db, "w")["pending"] == 41
    assert "read-only" in plant.db.error("SELECT wr_refresh('w')")


def test_a_write_and_its_refresh_in_one_transaction(plant):
    plant.distribute(HOURLY, "stream")
    plant.db.execute("SELECT wr_advance('w')")
    plant.db.execute("BEGIN")
    plant.insert(readings(40, seed=5))
    refresh(plant.db, "w")
    plant.assert_right()
    plant.db.execute("ROLLBACK")
    plant.assert_right()


def test_a_shards_warnings_reach_the_caller(plant):
    warnings = plant.db.warnings(
        "SELECT wr_distribute('w', 'r', ?, 'stream')", config(time_field="t", computed={"t": "ts"})
    )
    assert len(warnings) >= 2 and all("shard r_" in it and "no fitting index" in it for it in warnings)


def test_a_schedule_runs_on_the_shards(plant):
    plant.distribute(config(refresh_every="1 second"), "stream")
    plant.insert(readings(20, seed=6))
    wait_for(lambda: status(plant.db, "w")["pending"] == 0)
    plant.assert_right(where="ts < '2024-01-01 09:00Z'")
    plant.db.execute("SELECT wr_drop('w')")

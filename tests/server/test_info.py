"""INFO's statistics are true, across workers, and CONFIG RESETSTAT zeroes them."""

import pytest

from support import encode, raises_like, wait_until


def figures(text):
    return {name: float(value) for name, value in (pair.split("=") for pair in text.split(","))}


@pytest.fixture
def admin(server):
    admin = server.connect()
    admin.config("RESETSTAT")
    return admin


def test_commandstats_add_up_over_connections(server, admin):
    for client in [server.connect() for _ in range(4)]:
        client.pipeline([["SET", "k", "v"], *[["GET", "k"]] * 2000, ["GET"], ["INCR", "k"]])
    fields = admin.info_fields("commandstats", "latencystats")
    get, incr = figures(fields["cmdstat_get"]), figures(fields["cmdstat_incr"])
    assert (get["calls"], get["rejected_calls"], get["failed_calls"]) == (8000, 4, 0)
    assert (incr["calls"], incr["failed_calls"]) == (4, 4)
    assert get["usec"] > 0 and get["usec_per_call"] == pytest.approx(get["usec"] / 8000, abs=0.01)
    percentiles = figures(fields["latency_percentiles_usec_get"])
    assert list(percentiles) == ["p50", "p99", "p99.9"]
    assert list(percentiles.values()) == sorted(percentiles.values())


def test_the_percentiles_can_be_chosen(admin):
    admin.config("SET", "latency-tracking-info-percentiles", "0 12.5 100")
    shown = admin.info_fields("latencystats")["latency_percentiles_usec_config|set"]
    assert list(figures(shown)) == ["p0", "p12.5", "p100"]
    with raises_like("ERR CONFIG SET failed.*"):
        admin.config("SET", "latency-tracking-info-percentiles", "101")


def test_errorstats_count_by_code(admin):
    admin.pipeline([["SET", "k", "v"], ["LPOP", "k"], ["NOSUCH"], ["GET"],
                    ["EVAL", "return redis.error_reply('MINE oops')", 0]])
    assert admin.info_fields("errorstats") == {
        "errorstat_ERR": "count=2", "errorstat_WRONGTYPE": "count=1", "errorstat_MINE": "count=1"}
    assert admin.info_fields("stats")["total_error_replies"] == 4


@pytest.mark.ondol_only
def test_made_up_error_codes_are_bounded_and_cannot_forge_fields(admin):
    codes = ["role:slave", *(f"E{n}" for n in range(300))]
    admin.pipeline([["EVAL", "return {err=ARGV[1] .. ' x'}", 0, code] for code in codes])
    fields = admin.info_fields("errorstats")
    assert len(fields) == 128 and set(fields.values()) == {"count=1"}


def test_rates_rise_with_work_and_fall_without(admin):
    def rate():
        fields = admin.info_fields("stats")
        return min(fields["instantaneous_ops_per_sec"], float(fields["instantaneous_input_kbps"]))

    wait_until(lambda: admin.pipeline([["PING"]] * 5000) and rate() > 20)
    admin.config("RESETSTAT")
    assert rate() < 20


def test_resetstat(server, admin):
    client = server.connect()
    client.pipeline([["GET", "k"], ["GET"], ["ECHO", b"x" * 10_000]])
    client.ping()  # Its worker counts what it has sent only afterwards.
    assert admin.info_fields("stats")["total_net_output_bytes"] > 10_000
    admin.config("RESETSTAT")
    fields = admin.info_fields("everything")
    assert fields["total_net_input_bytes"] == len(encode("INFO", "everything"))
    assert fields["total_commands_processed"] == 1
    for name in ("keyspace_misses", "total_error_replies", "total_connections_received"):
        assert fields[name] == 0
    assert [name for name in fields if "stat_" in name] == ["cmdstat_config|resetstat"]


def test_client_info_counts_the_connection_s_own_work(server):
    client = server.connect()
    for _ in range(3):
        client.ping()
    fields = dict(pair.split("=") for pair in client.client("INFO").decode().split())
    assert (fields["tot-cmds"], fields["read-events"], fields["tot-net-out"]) == ("3", "4", "21")


def test_resetstat_zeroes_the_count_of_values_freed_in_the_background(client):
    client.pipeline([["SADD", "k", *range(70_000)], ["UNLINK", "k"]])
    wait_until(lambda: client.info_fields("memory")["lazyfree_pending_objects"] == 0)
    assert client.info_fields("memory")["lazyfreed_objects"] > 0
    client.config("RESETSTAT")
    assert client.info_fields("memory")["lazyfreed_objects"] == 0


def test_resetstat_zeroes_the_count_of_heavy_commands(client):
    client.pipeline([["SADD", "k", *range(20_000)], ["SMEMBERS", "k"]])
    assert client.info_fields("stats")["heavy_commands_started"] == 1
    client.config("RESETSTAT")
    assert client.info_fields("stats")["heavy_commands_started"] == 0


def test_the_event_loop_counts_its_time(new_server):
    client = new_server(enable_debug_command="yes").connect()
    client.debug("SLEEP", "0.05")
    client.ping()
    stats = client.info_fields("stats")
    assert stats["eventloop_duration_sum"] >= stats["eventloop_duration_cmd_sum"] >= 50_000
    client.config("RESETSTAT")
    assert client.info_fields("stats")["eventloop_duration_cmd_sum"] < 50_000


def test_a_blocked_command_counts_once_it_ends(client, connect):
    def calls():
        return client.info_fields("commandstats").get("cmdstat_blpop", "calls=0,").split(",")[0]

    waiter = connect()
    waiter.send("BLPOP", "k", 0)
    wait_until(lambda: client.info_fields("clients")["blocked_clients"] == 1)
    assert calls() == "calls=0"
    client.rpush("k", 1)
    assert (waiter.read(), calls()) == ([b"k", b"1"], "calls=1")
    assert (waiter.blpop("k", 0.001), calls()) == (None, "calls=2")

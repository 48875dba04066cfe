"""A cache that holds as many keys as Redis's misses no more often."""

import itertools
import time

import pytest

KEYS, WARM_UP, REQUESTS, AT_ONCE = 20_000, 20_000, 60_000, 100
# Both servers tell use apart by the second, so each gets the same requests in the same seconds.
DURATION_S = 5
VALUE = "v" * 2000
HELD = 2000


def run(client, keys):
    """Returns the number of hits."""
    missed = [key for key, hit in zip(keys, client.pipeline(["TOUCH", k] for k in keys)) if not hit]
    client.pipeline(["SET", key, VALUE] for key in missed)
    return len(keys) - len(missed)


def limit_to_the_present_keys(client, policy):
    client.config("SET", "maxmemory-policy", policy)
    for first in range(0, HELD, AT_ONCE):
        run(client, [f"filler:{n}" for n in range(first, first + AT_ONCE)])
    client.config("SET", "maxmemory", client.info_fields("memory")["used_memory"])


def steer_to_the_same_keys(client):
    """The servers' buffers differ, so each limit is corrected until it holds HELD keys."""
    limit = int(client.config_get("maxmemory"))
    client.config("SET", "maxmemory", limit + (HELD - client.dbsize()) * len(VALUE) // 2)


@pytest.mark.parametrize("policy", ["allkeys-lru", "allkeys-lfu"])
def test_hit_rate_on_a_zipf_trace(new_server, new_peer, rng, policy):
    weights = list(itertools.accumulate(1 / rank for rank in range(1, KEYS + 1)))
    trace = rng.choices(range(KEYS), cum_weights=weights, k=WARM_UP + REQUESTS)
    clients = [new_server(appendonly="no").connect(), new_peer("redis").connect()]
    for client in clients:
        limit_to_the_present_keys(client, policy)

    hits, start = [0, 0], time.monotonic()
    for first in range(0, len(trace), AT_ONCE):
        time.sleep(max(0, start + DURATION_S * first / len(trace) - time.monotonic()))
        for side, client in enumerate(clients):
            found = run(client, trace[first:first + AT_ONCE])
            if first >= WARM_UP:
                hits[side] += found
            elif first % 1000 == 0:
                steer_to_the_same_keys(client)

    sizes = [client.dbsize() for client in clients]
    ours, theirs = (count / REQUESTS for count in hits)
    print(f"{policy}: {ours:.4f} with {sizes[0]} keys, Redis {theirs:.4f} with {sizes[1]}")
    assert sizes[0] == pytest.approx(sizes[1], rel=0.02)
    assert ours >= theirs - 0.005  # Both sample at random.

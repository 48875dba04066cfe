import math

import pytest

from support import raises

EARTH_RADIUS_KM = 6372.797560856
AROUND_SICILY = ["FROMLONLAT", 15, 37, "BYRADIUS", 200, "km"]


@pytest.fixture
def sicily(client):
    client.geoadd("g", 13.361389, 38.115556, "Palermo", 15.087269, 37.502669, "Catania")


def distance_km(a, b):
    """By the chord between the points, which is not how the server does it."""
    def vector(longitude, latitude):
        east, north = math.radians(longitude), math.radians(latitude)
        return math.cos(north) * math.cos(east), math.cos(north) * math.sin(east), math.sin(north)

    return 2 * EARTH_RADIUS_KM * math.asin(math.dist(vector(*a), vector(*b)) / 2)


def test_positions_have_the_digits_of_redis(client, sicily):
    palermo, missing = client.geopos("g", "Palermo", "Rome")
    assert palermo == client.by_protocol(
        [b"13.361389338970184", b"38.1155563954963"], [13.361389338970184, 38.1155563954963])
    assert missing is None
    assert client.geohash("g", "Palermo", "Rome") == [b"sqc8b49rny0", None]
    assert float(client.zscore("g", "Palermo")) == 3479099956230698


@pytest.mark.parametrize("unit, distance", [
    ("m", b"166274.1516"), ("KM", b"166.2742"), ("mi", b"103.3182"), ("ft", b"545518.8700")])
def test_geodist(client, sicily, unit, distance):
    assert client.geodist("g", "Palermo", "Catania", unit) == distance
    assert client.geodist("g", "Palermo", "Palermo", unit) == b"0.0000"
    assert client.geodist("g", "Palermo", "Rome", unit) is None


def test_one_bad_position_adds_nothing(client):
    with raises("ERR invalid longitude,latitude pair 1.000000,86.000000"):
        client.geoadd("g", 1, 1, "a", 1, 86, "b")
    assert client.exists("g") == 0


def test_search_orders_limits_and_describes(client, sicily):
    assert client.geosearch("g", *AROUND_SICILY) == [b"Palermo", b"Catania"]
    assert client.geosearch("g", *AROUND_SICILY, "ASC") == [b"Catania", b"Palermo"]
    assert client.geosearch("g", *AROUND_SICILY, "COUNT", 1, "WITHHASH", "WITHDIST") == [
        [b"Catania", b"56.4413", 3479447370796909]]
    assert client.geosearch("g", "FROMMEMBER", "Catania", "BYBOX", 310, 130, "km") == [b"Catania"]
    assert client.georadiusbymember("g", "Catania", 170, "km", "DESC") == [b"Palermo", b"Catania"]
    with raises("ERR could not decode requested zset member"):
        client.georadiusbymember_ro("g", "Rome", 1, "km")


def test_search_stores_positions_or_distances(client, sicily):
    assert client.geosearchstore("near", "g", *AROUND_SICILY, "STOREDIST") == 2
    assert float(client.zscore("near", "Catania")) == pytest.approx(56.4413, abs=1e-4)
    assert client.georadius("g", 15, 37, 99, "km", "STOREDIST", "unused", "STORE", "near") == 1
    assert client.geopos("near", "Catania") == client.geopos("g", "Catania")
    assert client.georadius("g", 0, 0, 1, "km", "STORE", "near") == 0
    assert client.exists("near", "unused") == 0


@pytest.mark.ondol_only
@pytest.mark.parametrize("center, radius_km", [
    ((179.9, 10), 900), ((-180, -40), 1500), ((20, 85), 1200), ((-100, -84), 2500),
    ((43, 84.8), 600), ((60, 60), 5000), ((0, 0), 15000),
])
def test_circles_reach_over_the_date_line_and_the_poles(server, center, radius_km):
    client = server.connect(2)
    points = {b"%d,%d" % (x, y): (x, y) for x in range(-180, 181, 9) for y in range(-85, 86, 5)}
    client.geoadd("g", *(word for name, point in points.items() for word in (*point, name)))
    found = client.geosearch("g", "FROMLONLAT", *center, "BYRADIUS", radius_km, "km")
    inside = [name for name, point in points.items() if distance_km(center, point) <= radius_km]
    assert inside and sorted(found) == sorted(inside)


def test_a_box_reaches_over_the_date_line(client):
    client.geoadd("g", 179.9, 0, "west", -179.9, 0.1, "east", -179, 0, "far")
    found = client.geosearch("g", "FROMLONLAT", 179.95, 0, "BYBOX", 40, 40, "km", "ASC")
    assert found == [b"west", b"east"]


@pytest.mark.ondol_only
def test_scores_that_are_no_positions_do_no_harm(client):
    client.zadd("g", "-inf", "a", -1, "b", 0.5, "c", 2**62, "d", "1e300", "e")
    for member in "abcde":
        (position,) = client.geopos("g", member)
        assert abs(float(position[0])) <= 180 and abs(float(position[1])) <= 85.06
        assert client.geosearch("g", "FROMMEMBER", member, "BYRADIUS", "inf", "km") == [b"c"]

from peers.comparison.family import Command, Family, resize
from peers.comparison.values import mostly, numbered

# Redis misses members near the poles and at longitude 180 exactly, so searches stay away from
# those. tests/server/test_geo.py has them.
TOWNS = [(13.4, 52.5), (-58.4, -34.6), (0, 0), (179.9, -16.8), (-179.95, -16.8), (18.9, 69.6)]
BAD_POINTS = [[181, 0], [0, 86], [0, -85.06], ["inf", 0], ["x", 1], [1, "nan"]]
UNITS = {"m": 1, "km": 1000, "KM": 1000, "mi": 1609, "ft": 0.3}


def point(rng):
    longitude, latitude = rng.choice(TOWNS)
    # Wide enough to avoid equal distances, which Redis leaves in no set order under COUNT.
    spread = rng.choice([0.05, 0.3, 3])
    longitude = (longitude + rng.uniform(-spread, spread) + 180) % 360 - 180
    return [repr(longitude), repr(latitude + rng.uniform(-spread, spread))]


def lengths(count):
    def draw(rng):
        unit = rng.choice(list(UNITS))
        return [repr(10 ** rng.uniform(2, 5.6) / UNITS[unit]) for _ in range(count)] + [unit]

    return mostly(draw, [[0] * count + ["m"], [-1] * count + ["m"], [1] * count + ["yd"]], 0.08)


def add(rng, key, numbers):
    return ["GEOADD", key, *(word for n in numbers for word in (*point(rng), f"p{n}"))]


def remove(rng, key, numbers):
    return ["ZREM", key, *(f"p{n}" for n in numbers)]


AREA = "(FROMMEMBER place | FROMLONLAT point) (BYRADIUS radius | BYBOX box)"
CHOICE = "[ASC | DESC] [COUNT count [ANY]]"
DETAILS = "[WITHCOORD] [WITHDIST] [WITHHASH]"
# Distances are no positions, so they go where no search reads.
STORE = "(STORE key | STOREDIST result_key)"

FAMILY = Family(
    groups=["geo"],
    setup=resize([0, 5, 120, 600], add, remove),
    values={
        "point": mostly(point, BAD_POINTS, 0.04),
        "edge": [[180, 0], [-180, 85.05112878], [180, 85.05112878], [0, -85.05112878]],
        "place": mostly(numbered("p", 5), numbered("p", 700)),
        "radius": lengths(1),
        "box": lengths(2),
        "result_key": numbered("result:", 2),
        "edge_key": ["edges"],
    },
    commands=[
        Command("GEOADD key {[NX | XX] [CH]} (point place)...", weight=3),
        "GEOADD edge_key edge place; GEOPOS $edge_key $place; GEOHASH $edge_key $place",
        "GEOPOS key [place...]",
        "GEOHASH key [place...]",
        "GEODIST (key | edge_key) place place [M | KM | FT | MI]",
        Command(f"GEOSEARCH key {{{AREA} {CHOICE} {DETAILS}}}", weight=6),
        Command(f"GEOSEARCHSTORE key key {{{AREA} {CHOICE}}}", weight=0.5),
        f"GEOSEARCHSTORE result_key key {{{AREA} {CHOICE} [STOREDIST]}}",
        f"GEORADIUS key point radius {{{CHOICE} {DETAILS}}}",
        f"GEORADIUS_RO key point radius {{{CHOICE} {DETAILS}}}",
        f"GEORADIUSBYMEMBER key place radius {{{CHOICE} {DETAILS}}}",
        f"GEORADIUSBYMEMBER_RO key place radius {{{CHOICE} {DETAILS}}}",
        Command(f"GEORADIUS key point radius {{{CHOICE} {STORE}}}", weight=0.5),
        Command(f"GEORADIUSBYMEMBER key place radius {{{CHOICE} {STORE}}}", weight=0.5),
    ],
)

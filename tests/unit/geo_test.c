#include "types/geo_search.h"

#include "unit.h"

static double between(Rng *rng, double low, double high) {
    return low + (high - low) * (double)rng_below(rng, 1 << 30) / (1 << 30);
}

// Often near an edge of the map, and sometimes on it.
static double draw_degrees(Rng *rng, double max) {
    double inset = pow(10, between(rng, -7, 1)), sign = rng_below(rng, 2) ? 1 : -1;
    uint64_t kind = rng_below(rng, 8);
    return kind == 0 ? sign * max : kind < 4 ? sign * (max - inset) : between(rng, -max, max);
}

static GeoPoint draw_point(Rng *rng) {
    return (GeoPoint){draw_degrees(rng, GEO_LONGITUDE_MAX), draw_degrees(rng, GEO_LATITUDE_MAX)};
}

static bool area_has(const GeoArea *area, GeoPoint point) {
    if (!area->is_box) return geo_distance_m(area->center, point) <= area->half_width_m;
    GeoPoint abreast = {area->center.longitude, point.latitude};
    return geo_latitude_distance_m(point, area->center) <= area->half_height_m &&
           geo_distance_m(point, abreast) <= area->half_width_m;
}

static double draw_size_m(Rng *rng) {
    uint64_t kind = rng_below(rng, 40);
    return kind == 0 ? 0 : kind == 1 ? INFINITY : pow(10, between(rng, -1, 7.5));
}

SEEDED_TEST(geo_search_finds_what_a_look_at_every_member_finds, rng) {
    constexpr int POINTS = 1000;
    GeoPoint points[POINTS];
    ZSet zset = {};
    for (int64_t i = 0; i < POINTS; i++) {
        double score = geo_score(draw_point(rng));
        zset_set(&zset, slice_from_int64(&(Digits){}, i), score);
        points[i] = geo_point(score);
    }
    for (int round = 0; round < 2000; round++) {
        GeoArea area = {.center = round % 3 ? draw_point(rng) : points[rng_below(rng, POINTS)],
                        .is_box = round % 2,
                        .half_width_m = draw_size_m(rng)};
        area.half_height_m = area.is_box ? draw_size_m(rng) : area.half_width_m;
        GeoHits hits = {};
        geo_search(&zset, &area, (GeoLimits){SIZE_MAX, SIZE_MAX}, &hits);
        int times_found[POINTS] = {};
        VECTOR_EACH (&hits, hit) {
            int64_t i;
            CHECK(slice_to_int64(hit->item.member, &i));
            times_found[i]++;
        }
        for (size_t i = 0; i < POINTS; i++) CHECK(times_found[i] == area_has(&area, points[i]));
        vector_free(&hits);
    }
    zset_free(&zset);
}

SEEDED_TEST(geo_sort_keeps_the_nearest_with_ties_in_order, rng) {
    for (size_t count = 1; count < 100; count++) {
        GeoHits hits = {};
        size_t limit = 1 + rng_below(rng, count + 5), nearer = 0;
        double distances[100];
        for (size_t i = 0; i < count; i++) {
            distances[i] = (double)rng_below(rng, 20);
            vector_push(&hits, (GeoHit){.item.score = (double)i, .distance_m = distances[i]});
        }
        geo_sort(&hits, false, limit);
        CHECK(hits.count == MIN(count, limit));
        for (int distance = 0; distance < 20; distance++)
            for (size_t i = 0; i < count && nearer < hits.count; i++)
                if (distances[i] == distance) CHECK(hits.items[nearer++].item.score == (double)i);
        vector_free(&hits);
    }
}

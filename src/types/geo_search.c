#include "types/geo_search.h"

// Spares most points that are outside the area the trigonometry.
static bool is_within_reach(GeoPoint center, GeoPoint reach, GeoPoint point) {
    double across = fabs(point.longitude - center.longitude);
    return fabs(point.latitude - center.latitude) <= reach.latitude &&
           MIN(across, 360 - across) <= reach.longitude;
}

static bool is_inside(const GeoArea *area, GeoPoint point, double *distance_m) {
    if (area->is_box) {
        GeoPoint abreast = {area->center.longitude, point.latitude};
        if (geo_latitude_distance_m(point, area->center) > area->half_height_m) return false;
        if (geo_distance_m(point, abreast) > area->half_width_m) return false;
    }
    *distance_m = geo_distance_m(area->center, point);
    return area->is_box || *distance_m <= area->half_width_m;
}

void geo_search(const ZSet *zset, const GeoArea *area, size_t limit, GeoHits *hits) {
    GeoCover cover;
    geo_cover(area, &cover);
    for (const GeoRange *range = cover.ranges; range < cover.ranges + cover.count; range++) {
        Bound start = bound_at_score((double)range->start, false);
        ScoredCursor cursor = zset_seek(zset, &start);
        for (GeoHit hit; zset_next(&cursor, &hit.item) && hit.item.score < (double)range->end;) {
            GeoPoint point = geo_point(hit.item.score);
            if (!is_within_reach(area->center, cover.reach, point)) continue;
            if (!is_inside(area, point, &hit.distance_m)) continue;
            vector_push(hits, hit);
            if (hits->count == limit) return;
        }
    }
}

typedef struct HitOrder {
    double sign; // Of distances, so that the smallest product comes first.
    size_t limit;
} HitOrder;

// A merge sort from `from` into `to`, which start out equal. It is stable, as qsort need not be,
// and merges no further than the limit.
static void merge_sort(GeoHit *from, GeoHit *to, size_t count, const HitOrder *order) {
    if (count < 2) return;
    size_t half = count / 2, left = 0, right = half;
    merge_sort(to, from, half, order);
    merge_sort(to + half, from + half, count - half, order);
    for (size_t i = 0; i < MIN(count, order->limit); i++) {
        bool takes_right =
            left == half || (right < count && from[right].distance_m * order->sign <
                                                  from[left].distance_m * order->sign);
        to[i] = from[takes_right ? right : left];
        right += takes_right;
        left += !takes_right;
    }
}

void geo_sort(GeoHits *hits, bool farthest_first, size_t limit) {
    size_t count = hits->count;
    if (count < 2) return;
    vector_reserve(hits, count);
    GeoHit *copy = memcpy(hits->items + count, hits->items, count * sizeof *copy);
    merge_sort(copy, hits->items, count, &(HitOrder){farthest_first ? -1 : 1, limit});
    hits->count = MIN(count, limit);
}

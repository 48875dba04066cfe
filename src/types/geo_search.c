#include "types/geo_search.h"

// Spares most points that are outside the area the trigonometry.
static bool is_within_reach(GeoPoint center, GeoPoint reach, GeoPoint point) {
    double across = fabs(point.longitude - center.longitude);
    return fabs(point.latitude - center.latitude) <= reach.latitude &&
           MIN(across, 360 - across) <= reach.longitude;
}

static bool is_inside(const GeoArea *area, const GeoOrigin *center, GeoPoint point,
                      double *distance_m) {
    if (area->is_box) {
        GeoPoint abreast = {area->center.longitude, point.latitude};
        if (geo_latitude_distance_m(point, area->center) > area->half_height_m) return false;
        if (geo_distance_m(point, abreast) > area->half_width_m) return false;
    }
    *distance_m = geo_distance_from_m(center, point);
    return area->is_box || *distance_m <= area->half_width_m;
}

size_t geo_search(const ZSet *zset, const GeoArea *area, GeoLimits limits, GeoHits *hits) {
    constexpr size_t USUAL_HITS = 256;
    GeoCover cover;
    geo_cover(area, &cover);
    Bound starts[GEO_RANGES_MAX];
    for (size_t i = 0; i < cover.count; i++) {
        starts[i] = bound_at_score((double)cover.ranges[i].start, false);
        zset_prefetch_bound(zset, &starts[i]);
    }
    vector_reserve(hits, USUAL_HITS);
    GeoOrigin center = geo_origin(area->center);
    size_t points = 0;
    for (size_t i = 0; i < cover.count; i++) {
        ScoredCursor cursor = zset_seek(zset, &starts[i]);
        double end = (double)cover.ranges[i].end;
        for (GeoHit hit; zset_next(&cursor, &hit.item) && hit.item.score < end;) {
            if (++points == limits.points) return points;
            GeoPoint point = geo_point(hit.item.score);
            if (!is_within_reach(area->center, cover.reach, point)) continue;
            if (!is_inside(area, &center, point, &hit.distance_m)) continue;
            vector_push(hits, hit);
            if (hits->count == limits.hits) return points;
        }
    }
    return points;
}

typedef struct HitOrder {
    double sign; // Of distances, so that the smallest product comes first.
    size_t limit;
} HitOrder;

// A merge sort from `from` into `to`, which start out equal. It is stable, as qsort need not be,
// and merges no further than the limit.
static void merge_sort(GeoHit *from, GeoHit *to, size_t count, const HitOrder *order) {
    if (count < 2) return;
    size_t half = count / 2;
    merge_sort(to, from, half, order);
    merge_sort(to + half, from + half, count - half, order);
    const GeoHit *left = from, *middle = from + half, *right = middle, *end = from + count;
    const GeoHit *full = to + MIN(count, order->limit);
    // The comparison cannot be predicted, so it steers by arithmetic instead of a branch.
    while (to < full && left < middle && right < end) {
        ptrdiff_t takes_right = right->distance_m * order->sign < left->distance_m * order->sign;
        *to++ = left[(right - left) & -takes_right];
        right += takes_right;
        left += 1 - takes_right;
    }
    for (const GeoHit *rest = left < middle ? left : right; to < full;) *to++ = *rest++;
}

void geo_sort(GeoHits *hits, bool farthest_first, size_t limit) {
    size_t count = hits->count;
    if (count < 2) return;
    vector_reserve(hits, count);
    GeoHit *copy = memcpy(hits->items + count, hits->items, count * sizeof *copy);
    merge_sort(copy, hits->items, count, &(HitOrder){farthest_first ? -1 : 1, limit});
    hits->count = MIN(count, limit);
}

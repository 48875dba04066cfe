// Finds the members of a sorted set that lie in an area.
#pragma once
#include "base/vector.h"
#include "types/geo_cover.h"
#include "types/zset.h"

typedef struct GeoHit {
    Scored item; // Borrowed from the set.
    double distance_m;
} GeoHit;

typedef VECTOR(GeoHit) GeoHits;

// A search ends when it has found so many hits, or has come to so many points.
typedef struct GeoLimits {
    size_t hits, points;
} GeoLimits;

// Appends the hits in geo_cover's order. Returns how many points it came to.
size_t geo_search(const ZSet *zset, const GeoArea *area, GeoLimits limits, GeoHits *hits);

// Keeps the `limit` nearest or farthest, in that order. Hits at equal distances stay as they were.
void geo_sort(GeoHits *hits, bool farthest_first, size_t limit);

// Which ranges of scores can hold the members in an area.
#pragma once
#include <stddef.h>

#include "types/geo.h"

// A circle, or a box whose width is measured at the latitude of each member.
typedef struct GeoArea {
    GeoPoint center;
    bool is_box;
    double half_width_m, half_height_m; // Both are the radius of a circle.
} GeoArea;

typedef struct GeoRange {
    uint64_t start, end; // The end is not in it.
    unsigned turn;       // Ranges are in order of this, then of `start`.
} GeoRange;

// At most GEO_SQUARES_MAX squares of the map, and one past its eastern edge for each row.
constexpr int GEO_SQUARES_MAX = 20;
constexpr int GEO_RANGES_MAX = 2 * GEO_SQUARES_MAX;

typedef struct GeoCover {
    GeoPoint reach; // No point in the area is more degrees than this from the center.
    size_t count;
    GeoRange ranges[GEO_RANGES_MAX];
} GeoCover;

// The ranges are disjoint, and in the order in which Redis meets their members. That order shows in
// replies that are not sorted, among equal distances, and in what COUNT with ANY picks.
void geo_cover(const GeoArea *area, GeoCover *cover);

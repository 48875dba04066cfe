// Positions on the Earth, kept as the scores of a sorted set.
//
// The map is a grid of 2^26 columns and rows. A score is a geohash: the bits of a cell's column and
// row in turn, so that each square of a coarser grid is one range of scores. The arithmetic is done
// in Redis's order throughout, because clients see the last digit.
#pragma once
#include <math.h>

#include "base/number.h"

constexpr double GEO_LONGITUDE_MAX = 180.0;
constexpr double GEO_LATITUDE_MAX = 85.05112878; // Where web maps end.
constexpr double EARTH_RADIUS_M = 6372797.560856;

constexpr int GEO_GRID_BITS = 26;
constexpr int GEO_TEXT_SIZE = 11;

typedef struct GeoPoint {
    double longitude, latitude; // In degrees.
} GeoPoint;

// A point exactly on the eastern or northern edge gets the column or row after the last.
typedef struct GeoCell {
    uint32_t column, row;
} GeoCell;

static inline bool geo_is_valid(GeoPoint point) {
    return fabs(point.longitude) <= GEO_LONGITUDE_MAX && fabs(point.latitude) <= GEO_LATITUDE_MAX;
}

static inline double geo_radians(double degrees) { return degrees * (M_PI / 180); }
static inline double geo_degrees(double radians) { return radians / (M_PI / 180); }

GeoCell geo_cell(GeoPoint point); // The point is valid.
uint64_t geo_hash(GeoCell cell);

static inline double geo_score(GeoPoint point) { return (double)geo_hash(geo_cell(point)); }

// Any score will do, since ZADD can give a member one that is no geohash.
uint64_t geo_hash_of_score(double score);
GeoPoint geo_point(double score); // The middle of its cell.

// The standard geohash text, whose grid reaches the poles.
void geo_text(GeoPoint point, char text[GEO_TEXT_SIZE]);

// A point to measure from, with the part of the work that depends on it alone.
typedef struct GeoOrigin {
    GeoPoint point;
    double latitude_cosine;
} GeoOrigin;

static inline GeoOrigin geo_origin(GeoPoint point) {
    return (GeoOrigin){point, cos(geo_radians(point.latitude))};
}

double geo_distance_from_m(const GeoOrigin *origin, GeoPoint point); // Along a great circle.
double geo_distance_m(GeoPoint a, GeoPoint b);
double geo_latitude_distance_m(GeoPoint a, GeoPoint b);

// With four decimals. The result points into `digits`.
Slice geo_distance_text(Digits *digits, double distance);

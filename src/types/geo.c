#include "types/geo.h"

#include "base/macros.h"

constexpr double GRID_SIZE = 1 << GEO_GRID_BITS;

// Moves bit i to bit 2i.
static uint64_t spread_bits(uint64_t bits) {
    bits = (bits | bits << 16) & 0x0000ffff0000ffff;
    bits = (bits | bits << 8) & 0x00ff00ff00ff00ff;
    bits = (bits | bits << 4) & 0x0f0f0f0f0f0f0f0f;
    bits = (bits | bits << 2) & 0x3333333333333333;
    return (bits | bits << 1) & 0x5555555555555555;
}

// Moves bit 2i to bit i.
static uint32_t gather_bits(uint64_t bits) {
    bits &= 0x5555555555555555;
    bits = (bits | bits >> 1) & 0x3333333333333333;
    bits = (bits | bits >> 2) & 0x0f0f0f0f0f0f0f0f;
    bits = (bits | bits >> 4) & 0x00ff00ff00ff00ff;
    bits = (bits | bits >> 8) & 0x0000ffff0000ffff;
    return (uint32_t)(bits | bits >> 16);
}

// These two convert along an axis that runs from -max to max.
static uint32_t step_of(double degrees, double max) {
    return (uint32_t)((degrees + max) / (2 * max) * GRID_SIZE);
}

static double middle_of(uint32_t step, double max) {
    double start = step / GRID_SIZE * (2 * max) - max;
    double end = (step + 1.0) / GRID_SIZE * (2 * max) - max;
    return MIN((start + end) / 2, max);
}

GeoCell geo_cell(GeoPoint point) {
    return (GeoCell){step_of(point.longitude, GEO_LONGITUDE_MAX),
                     step_of(point.latitude, GEO_LATITUDE_MAX)};
}

uint64_t geo_hash(GeoCell cell) { return spread_bits(cell.column) << 1 | spread_bits(cell.row); }

uint64_t geo_hash_of_score(double score) {
    return fabs(score) < 0x1p63 ? (uint64_t)(int64_t)score : 0;
}

GeoPoint geo_point(double score) {
    uint64_t hash = geo_hash_of_score(score);
    return (GeoPoint){middle_of(gather_bits(hash >> 1), GEO_LONGITUDE_MAX),
                      middle_of(gather_bits(hash), GEO_LATITUDE_MAX)};
}

// Ten letters take 50 of the 52 bits. Redis does not use the other two, and ends with a zero.
void geo_text(GeoPoint point, char text[GEO_TEXT_SIZE]) {
    static const char letters[] = "0123456789bcdefghjkmnpqrstuvwxyz";
    uint64_t hash = geo_hash((GeoCell){step_of(point.longitude, 180), step_of(point.latitude, 90)});
    for (int i = 0; i < GEO_TEXT_SIZE - 1; i++)
        text[i] = letters[hash >> (2 * GEO_GRID_BITS - 5 * (i + 1)) & 31];
    text[GEO_TEXT_SIZE - 1] = '0';
}

double geo_latitude_distance_m(GeoPoint a, GeoPoint b) {
    return EARTH_RADIUS_M * fabs(geo_radians(b.latitude) - geo_radians(a.latitude));
}

// The haversine formula.
double geo_distance_from_m(const GeoOrigin *origin, GeoPoint point) {
    GeoPoint a = origin->point, b = point;
    double across = sin((geo_radians(b.longitude) - geo_radians(a.longitude)) / 2);
    if (across == 0) return geo_latitude_distance_m(a, b);
    double from = geo_radians(a.latitude), to = geo_radians(b.latitude), up = sin((to - from) / 2);
    double haversine = up * up + origin->latitude_cosine * cos(to) * across * across;
    return 2 * EARTH_RADIUS_M * asin(sqrt(MIN(haversine, 1)));
}

double geo_distance_m(GeoPoint a, GeoPoint b) {
    GeoOrigin origin = geo_origin(a);
    return geo_distance_from_m(&origin, b);
}

Slice geo_distance_text(Digits *digits, double distance) {
    constexpr int SCALE = 10000;
    int64_t scaled = llrint(distance * SCALE);
    // The fraction is printed after a 1 that keeps its leading zeros, and then becomes the point.
    char *point = format_int64(digits->text, scaled / SCALE);
    char *end = format_int64(point, SCALE + scaled % SCALE);
    *point = '.';
    return (Slice){digits->text, (size_t)(end - digits->text)};
}

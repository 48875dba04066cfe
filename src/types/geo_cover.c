// A "square" is a cell of a coarser grid, which is named by the `shift` that makes it.
#include "types/geo_cover.h"

#include "base/macros.h"

constexpr int64_t GRID_SIZE = 1 << GEO_GRID_BITS;

// In radians, a few millimetres: more than rounding can amount to.
constexpr double MARGIN = 1e-9;

static double longitude_reach(const GeoArea *area, double latitude_reach) {
    double angle = area->half_width_m / EARTH_RADIUS_M, latitude = fabs(area->center.latitude);
    if (area->is_box) {
        // A box spans the most degrees along the edge that is nearest to a pole.
        latitude = MIN(latitude + latitude_reach, GEO_LATITUDE_MAX);
        angle /= 2;
    }
    double sine = sin(MIN(angle, M_PI / 2)) / cos(geo_radians(latitude)) + MARGIN;
    if (sine >= 1) return GEO_LONGITUDE_MAX; // The area goes all the way round.
    return geo_degrees(asin(sine)) * (area->is_box ? 2 : 1);
}

// Columns and rows, both ends included. Columns may lie beyond the date line on either side.
typedef struct Frame {
    int64_t west, east, south, north;
} Frame;

static int64_t column_of(double longitude) {
    return (int64_t)floor((longitude + 180) / 360 * (double)GRID_SIZE);
}

static int64_t row_of(double latitude) {
    return geo_cell((GeoPoint){0, MAX(-GEO_LATITUDE_MAX, MIN(latitude, GEO_LATITUDE_MAX))}).row;
}

static Frame frame_around(GeoPoint center, GeoPoint reach) {
    return (Frame){column_of(center.longitude - reach.longitude),
                   column_of(center.longitude + reach.longitude),
                   row_of(center.latitude - reach.latitude),
                   row_of(center.latitude + reach.latitude)};
}

static Frame coarsen(Frame frame, int shift) {
    return (Frame){frame.west >> shift, frame.east >> shift, frame.south >> shift,
                   frame.north >> shift};
}

static int64_t square_count(Frame frame) {
    return (frame.east - frame.west + 1) * (frame.north - frame.south + 1);
}

// Whether the square at the center and its eight neighbours span what Redis takes the area to be.
static bool nine_squares_suffice(const GeoArea *area, int shift) {
    GeoPoint center = area->center;
    GeoPoint reach = {.latitude = geo_degrees(area->half_height_m / EARTH_RADIUS_M)};
    double widest = cos(geo_radians(fabs(center.latitude) + reach.latitude));
    reach.longitude = geo_degrees(area->half_width_m / EARTH_RADIUS_M / widest);
    if (!(fabs(reach.longitude) < 360)) return false;

    Frame frame = coarsen(frame_around(center, reach), shift);
    int64_t column = geo_cell(center).column >> shift, row = geo_cell(center).row >> shift;
    int64_t last = (GRID_SIZE >> shift) - 1;
    return column > 0 && column < last && row > 0 && row < last && frame.west >= column - 1 &&
           frame.east <= column + 1 && frame.south >= row - 1 && frame.north <= row + 1;
}

// Redis searches nine squares of this grid. They can miss members and are mostly far larger than
// the area, so here they only decide the order.
static int ordering_shift(const GeoArea *area) {
    const double half_equator_m = 20037726.37, latitude = fabs(area->center.latitude);
    double reach_m = area->half_width_m;
    if (area->is_box) reach_m = hypot(area->half_width_m, area->half_height_m);
    int bits = -1 - (latitude > 66) - (latitude > 80);
    while (bits < GEO_GRID_BITS && reach_m < half_equator_m) {
        reach_m *= 2;
        bits++;
    }
    int shift = GEO_GRID_BITS - MAX(bits, 1);
    return bits > 1 && !nine_squares_suffice(area, shift) ? shift + 1 : shift;
}

// The place of a cell's square among the nine, or 9 if it is none of them.
static unsigned turn_of(GeoCell cell, GeoCell center, int shift) {
    static const struct {
        int east, north;
    } steps[] = {{0, 0}, {0, 1}, {0, -1}, {1, 0}, {-1, 0}, {1, 1}, {-1, 1}, {1, -1}, {-1, -1}};
    uint32_t wrap = (uint32_t)(GRID_SIZE >> shift) - 1;
    uint32_t east = (cell.column >> shift) - (center.column >> shift);
    uint32_t north = (cell.row >> shift) - (center.row >> shift);
    unsigned turn = 0;
    while (turn < COUNT_OF(steps) &&
           ((east - steps[turn].east) | (north - steps[turn].north)) & wrap)
        turn++;
    return turn;
}

static bool comes_after(const GeoRange *a, const GeoRange *b) {
    return a->turn != b->turn ? a->turn > b->turn : a->start > b->start;
}

typedef struct Grid {
    GeoCell center;
    int shift, ordering_shift;
} Grid;

static void add_square(GeoCover *cover, const Grid *grid, int64_t column, int64_t row) {
    GeoCell corner = {(uint32_t)column << grid->shift, (uint32_t)row << grid->shift};
    GeoRange range = {.start = geo_hash(corner),
                      .turn = turn_of(corner, grid->center, grid->ordering_shift)};
    range.end = range.start + ((uint64_t)1 << 2 * grid->shift);
    size_t at = cover->count++;
    for (; at > 0 && comes_after(&cover->ranges[at - 1], &range); at--)
        cover->ranges[at] = cover->ranges[at - 1];
    cover->ranges[at] = range;
}

static void add_squares(GeoCover *cover, const Grid *grid, Frame frame) {
    int64_t columns = GRID_SIZE >> grid->shift, east = MIN(frame.east, frame.west + columns - 1);
    for (int64_t row = frame.south; row <= frame.north; row++) {
        for (int64_t column = frame.west; column <= east; column++) {
            int64_t wrapped = column & (columns - 1);
            add_square(cover, grid, wrapped, row);
            if (wrapped == 0) add_square(cover, grid, columns, row); // For longitude 180 exactly.
        }
    }
}

static void join_adjacent(GeoCover *cover) {
    size_t last = 0;
    for (size_t i = 1; i < cover->count; i++) {
        if (cover->ranges[i].start == cover->ranges[last].end)
            cover->ranges[last].end = cover->ranges[i].end;
        else cover->ranges[++last] = cover->ranges[i];
    }
    cover->count = last + 1;
}

void geo_cover(const GeoArea *area, GeoCover *cover) {
    cover->reach.latitude = geo_degrees(area->half_height_m / EARTH_RADIUS_M + MARGIN);
    cover->reach.longitude = longitude_reach(area, cover->reach.latitude);
    Frame frame = frame_around(area->center, cover->reach);

    // Smaller squares hold fewer members that are outside the area, but each costs a descent.
    // Single cells will not do: past the eastern edge, a double lacks the hash's last bit.
    Grid grid = {
        .center = geo_cell(area->center), .shift = 1, .ordering_shift = ordering_shift(area)};
    while (square_count(coarsen(frame, grid.shift)) > GEO_SQUARES_MAX) grid.shift++;
    cover->count = 0;
    add_squares(cover, &grid, coarsen(frame, grid.shift));
    join_adjacent(cover);
}

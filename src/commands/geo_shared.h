// What the files of geo commands have in common. A helper that returns false has sent the error.
#pragma once
#include "commands/zset_shared.h"
#include "types/geo.h"

[[nodiscard]] bool arg_geo_point(Call *call, size_t index, GeoPoint *point); // Takes two arguments.
[[nodiscard]] bool arg_geo_unit(Call *call, size_t index, double *unit_m);

Replied reply_geo_point(Call *call, GeoPoint point);
Replied reply_geo_distance(Call *call, double distance);

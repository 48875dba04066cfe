// Geo: adding members and reading their positions. geo_search.c has the searches.
#include "commands/geo_shared.h"

#define COMMAND_GROUP "geo"

bool arg_geo_point(Call *call, size_t index, GeoPoint *point) {
    if (!arg_double(call, index, &point->longitude)) return false;
    if (!arg_double(call, index + 1, &point->latitude)) return false;
    return geo_is_valid(*point) || refusef(call, "ERR invalid longitude,latitude pair %f,%f",
                                           point->longitude, point->latitude);
}

bool arg_geo_unit(Call *call, size_t index, double *unit_m) {
    if (arg_is(call, index, "m")) *unit_m = 1;
    else if (arg_is(call, index, "km")) *unit_m = 1000;
    else if (arg_is(call, index, "ft")) *unit_m = 0.3048;
    else if (arg_is(call, index, "mi")) *unit_m = 1609.34;
    else return refuse(call, "ERR unsupported unit provided. please use M, KM, FT, MI");
    return true;
}

Replied reply_geo_point(Call *call, GeoPoint point) {
    reply_array(call, 2);
    reply_double(call, point.longitude);
    return reply_double(call, point.latitude);
}

Replied reply_geo_distance(Call *call, double distance) {
    return reply_bulk(call, geo_distance_text(&(Digits){}, distance));
}

static bool arg_geo_score(Call *call, size_t index, double *score) {
    GeoPoint point;
    if (!arg_geo_point(call, index, &point)) return false;
    *score = geo_score(point);
    return true;
}

COMMAND(geoadd, .arity = -5, .flags = CMD_WRITE | CMD_DENYOOM, .acl = ACL_GEO,
        .keys = {KEY_AT(1, KEY_RW | KEY_UPDATE)}, .member = 4, .since = "3.2.0",
        .syntax = "key [<NX|XX>] [CH] <longitude latitude member> ...",
        .summary = "Adds members with positions to a sorted set, or moves them.");

static Replied cmd_geoadd(Call *call) {
    ZAddOptions options = {};
    size_t first = 2;
    for (;; first++) {
        if (arg_is(call, first, "nx")) options.only_new = true;
        else if (arg_is(call, first, "xx")) options.only_existing = true;
        else if (arg_is(call, first, "ch")) options.counts_changes = true;
        else break;
    }
    size_t left = call->arg_count - first;
    if (left == 0 || left % 3 != 0 || (options.only_new && options.only_existing))
        return reply_error(call, ERR_SYNTAX);
    return zadd_members(call, options, (ZAddMembers){first, 3, arg_geo_score});
}

static bool find_point(const ZSet *zset, Slice member, GeoPoint *point) {
    double score;
    if (!zset_score(zset, member, &score)) return false;
    *point = geo_point(score);
    return true;
}

static Replied reply_each_position(Call *call, Replied (*reply_found)(Call *, GeoPoint),
                                   Replied (*reply_missing)(Call *)) {
    ZSet zset;
    if (!arg_zset(call, 1, &zset)) return REPLIED;
    reply_array(call, call->arg_count - 2);
    for (size_t i = 2; i < call->arg_count; i++) {
        GeoPoint point;
        if (find_point(&zset, arg(call, i), &point)) reply_found(call, point);
        else reply_missing(call);
    }
    return REPLIED;
}

COMMAND(geopos, .arity = -2, .flags = CMD_READONLY, .acl = ACL_GEO, .keys = {KEY_AT(1, KEY_READS)},
        .member = 2, .since = "3.2.0", .syntax = "key [member ...]",
        .summary = "Gives the longitude and latitude of members.");

static Replied cmd_geopos(Call *call) {
    return reply_each_position(call, reply_geo_point, reply_null_array);
}

static Replied reply_geo_text(Call *call, GeoPoint point) {
    char text[GEO_TEXT_SIZE];
    geo_text(point, text);
    return reply_bulk(call, (Slice){text, sizeof text});
}

COMMAND(geohash, .arity = -2, .flags = CMD_READONLY, .acl = ACL_GEO, .keys = {KEY_AT(1, KEY_READS)},
        .member = 2, .since = "3.2.0", .syntax = "key [member ...]",
        .summary = "Gives the positions of members as standard geohash strings.");

static Replied cmd_geohash(Call *call) {
    return reply_each_position(call, reply_geo_text, reply_null);
}

COMMAND(geodist, .arity = -4, .flags = CMD_READONLY, .acl = ACL_GEO, .keys = {KEY_AT(1, KEY_READS)},
        .member = 2, .since = "3.2.0", .syntax = "key member1 member2 [<M|KM|FT|MI>]",
        .summary = "Gives the distance between two members.");

static Replied cmd_geodist(Call *call) {
    double unit_m = 1;
    ZSet zset;
    GeoPoint from, to;
    if (call->arg_count > 5) return reply_error(call, ERR_SYNTAX);
    if (call->arg_count == 5 && !arg_geo_unit(call, 4, &unit_m)) return REPLIED;
    if (!arg_zset(call, 1, &zset)) return REPLIED;
    if (!find_point(&zset, arg(call, 2), &from) || !find_point(&zset, arg(call, 3), &to))
        return reply_null(call);
    return reply_geo_distance(call, geo_distance_m(from, to) / unit_m);
}

// Geo: GEOSEARCH, and the GEORADIUS commands, which give the same things in fixed places.
#include "types/geo_search.h"

#include "base/real.h"
#include "commands/geo_shared.h"
#include "types/zset_algebra.h"

#define COMMAND_GROUP "geo"

typedef enum { ORDER_NONE, ORDER_NEAREST, ORDER_FARTHEST } Order;

typedef struct Search {
    bool is_radius_command;
    ZSet zset;
    GeoArea area;
    double unit_m;
    bool from_member, from_point, by_radius, by_box;

    Order order;
    int64_t count; // 0 is all.
    bool takes_any;

    bool with_distance, with_hash, with_point;
    size_t destination; // An argument, or 0 to reply.
    bool stores_distance;
} Search;

// In a missing key no member is looked for, since the search finds nothing anyway.
static bool parse_member(Call *call, size_t at, Search *search) {
    double score = 0;
    if (zset_count(&search->zset) > 0 && !zset_score(&search->zset, arg(call, at), &score))
        return refuse(call, "ERR could not decode requested zset member");
    search->area.center = geo_point(score);
    return true;
}

static bool arg_length(Call *call, size_t at, const char *name, double *length) {
    return slice_to_double(arg(call, at), length) || refusef(call, "ERR need numeric %s", name);
}

static bool parse_radius(Call *call, size_t at, Search *search) {
    double radius;
    if (!arg_length(call, at, "radius", &radius)) return false;
    if (radius < 0) return refuse(call, "ERR radius cannot be negative");
    if (!arg_geo_unit(call, at + 1, &search->unit_m)) return false;
    search->area.half_width_m = search->area.half_height_m = radius * search->unit_m;
    return true;
}

static bool parse_box(Call *call, size_t at, Search *search) {
    double width, height;
    if (!arg_length(call, at, "width", &width)) return false;
    if (!arg_length(call, at + 1, "height", &height)) return false;
    if (width < 0 || height < 0) return refuse(call, "ERR height or width cannot be negative");
    if (!arg_geo_unit(call, at + 2, &search->unit_m)) return false;
    search->area.is_box = true;
    search->area.half_width_m = width * search->unit_m / 2;
    search->area.half_height_m = height * search->unit_m / 2;
    return true;
}

// Whether `word` is at `*at` with that many values after it. If so, moves `*at` to the last one.
static bool takes(const Call *call, size_t *at, const char *word, size_t value_count) {
    if (*at + value_count >= call->arg_count || !arg_is(call, *at, word)) return false;
    *at += value_count;
    return true;
}

// These three read one option, and leave `*at` on its last argument.
static bool parse_geosearch_option(Call *call, size_t *at, Search *search) {
    size_t values = *at + 1;
    if (search->destination && takes(call, at, "storedist", 0)) {
        search->stores_distance = true;
        return true;
    }
    if (!search->from_point && takes(call, at, "frommember", 1))
        return search->from_member = parse_member(call, values, search);
    if (!search->from_member && takes(call, at, "fromlonlat", 2))
        return search->from_point = arg_geo_point(call, values, &search->area.center);
    if (!search->by_box && takes(call, at, "byradius", 2))
        return search->by_radius = parse_radius(call, values, search);
    if (!search->by_radius && takes(call, at, "bybox", 3))
        return search->by_box = parse_box(call, values, search);
    return refuse(call, ERR_SYNTAX);
}

static bool parse_georadius_option(Call *call, size_t *at, Search *search) {
    if (!(call->flags & CMD_WRITE)) return refuse(call, ERR_SYNTAX);
    search->stores_distance = takes(call, at, "storedist", 1);
    if (!search->stores_distance && !takes(call, at, "store", 1)) return refuse(call, ERR_SYNTAX);
    search->destination = *at;
    return true;
}

static bool parse_option(Call *call, size_t *at, Search *search) {
    if (takes(call, at, "withdist", 0)) search->with_distance = true;
    else if (takes(call, at, "withhash", 0)) search->with_hash = true;
    else if (takes(call, at, "withcoord", 0)) search->with_point = true;
    else if (takes(call, at, "any", 0)) search->takes_any = true;
    else if (takes(call, at, "asc", 0)) search->order = ORDER_NEAREST;
    else if (takes(call, at, "desc", 0)) search->order = ORDER_FARTHEST;
    else if (takes(call, at, "count", 1))
        return arg_int64(call, *at, &search->count) &&
               (search->count > 0 || refuse(call, "ERR COUNT must be > 0"));
    else if (search->is_radius_command) return parse_georadius_option(call, at, search);
    else return parse_geosearch_option(call, at, search);
    return true;
}

static size_t detail_count(const Search *search) {
    return (size_t)search->with_distance + search->with_hash + search->with_point;
}

static bool parse_options(Call *call, size_t at, Search *search) {
    for (; at < call->arg_count; at++)
        if (!parse_option(call, &at, search)) return false;

    if (search->destination && detail_count(search) > 0)
        return refusef(call,
                       "ERR %s is not compatible with WITHDIST, WITHHASH and WITHCOORD options",
                       search->is_radius_command ? "STORE option in GEORADIUS" : "GEOSEARCHSTORE");
    const char *lacking = nullptr;
    if (!search->by_radius && !search->by_box) lacking = "BYRADIUS and BYBOX";
    if (!search->from_member && !search->from_point) lacking = "FROMMEMBER or FROMLONLAT";
    if (lacking && !search->is_radius_command)
        return refusef(call, "ERR exactly one of %s can be specified for %.*s", lacking,
                       SLICE_PRINT(arg(call, 0)));
    if (search->takes_any && search->count == 0)
        return refuse(call, "ERR the ANY argument requires COUNT argument");
    return true;
}

// False if the call is heavy.
static bool find_hits(Call *call, const Search *search, GeoHits *hits) {
    constexpr int WORK_PER_POINT = 2;
    if (zset_count(&search->zset) == 0) return true;
    size_t limit = search->count ? (size_t)search->count : SIZE_MAX;
    GeoLimits limits = {.hits = search->takes_any ? limit : SIZE_MAX,
                        .points = call_work_limit(call) / WORK_PER_POINT + 1};
    size_t points = geo_search(&search->zset, &search->area, limits, hits);
    if (call_is_heavy(call, WORK_PER_POINT * points)) return false;
    if (search->order != ORDER_NONE || (search->count && !search->takes_any))
        geo_sort(hits, search->order == ORDER_FARTHEST, limit);
    return true;
}

static Replied reply_hits(Call *call, const Search *search, const GeoHits *hits) {
    size_t details = detail_count(search);
    reply_array(call, hits->count);
    VECTOR_EACH (hits, hit) {
        if (details > 0) reply_array(call, 1 + details);
        reply_bulk(call, hit->item.member);
        if (search->with_distance) reply_geo_distance(call, hit->distance_m / search->unit_m);
        if (search->with_hash) reply_int(call, (int64_t)geo_hash_of_score(hit->item.score));
        if (search->with_point) reply_geo_point(call, geo_point(hit->item.score));
    }
    return REPLIED;
}

static Replied store_hits(Call *call, const Search *search, const GeoHits *hits) {
    Scored *items = mem_alloc(hits->count * sizeof *items);
    for (size_t i = 0; i < hits->count; i++) {
        items[i] = hits->items[i].item;
        if (search->stores_distance) items[i].score = hits->items[i].distance_m / search->unit_m;
    }
    scored_sort(items, hits->count);
    const char *event = search->is_radius_command ? "georadiusstore" : "geosearchstore";
    store_scored(call, search->destination, items, hits->count, event);
    mem_free(items);
    return REPLIED;
}

static Replied run(Call *call, size_t first_option, Search *search) {
    if (!parse_options(call, first_option, search)) return REPLIED;
    GeoHits hits = {};
    if (find_hits(call, search, &hits))
        (search->destination ? store_hits : reply_hits)(call, search, &hits);
    vector_free(&hits);
    return REPLIED;
}

#define UNIT "<M|KM|FT|MI>"
#define AREA                                                                   \
    "<FROMMEMBER member|FROMLONLAT longitude latitude> <BYRADIUS radius " UNIT \
    "|BYBOX width height " UNIT ">"
#define CHOICE "[<ASC|DESC>] [COUNT count [ANY]]"
#define DETAILS "[WITHCOORD] [WITHDIST] [WITHHASH]"
#define RADIUS "radius " UNIT " " DETAILS " [COUNT count [ANY]] [<ASC|DESC>]"
#define STORING " [<STORE storekey|STOREDIST storedistkey>]"

COMMAND(geosearch, .arity = -7, .flags = CMD_READONLY, .acl = ACL_GEO,
        .keys = {KEY_AT(1, KEY_READS)}, .may_be_heavy = true, .since = "6.2.0",
        .syntax = "key " AREA " " CHOICE " " DETAILS,
        .summary = "Lists the members inside a circle or a box.");

static Replied cmd_geosearch(Call *call) {
    Search search = {};
    return arg_zset(call, 1, &search.zset) ? run(call, 2, &search) : REPLIED;
}

COMMAND(geosearchstore, .arity = -8, .flags = CMD_WRITE | CMD_DENYOOM, .acl = ACL_GEO,
        .keys = {KEY_AT(1, KEY_OVERWRITES), KEY_AT(2, KEY_READS)}, .may_be_heavy = true,
        .since = "6.2.0", .syntax = "destination source " AREA " " CHOICE " [STOREDIST]",
        .summary = "Stores the members inside a circle or a box.");

static Replied cmd_geosearchstore(Call *call) {
    Search search = {.destination = 1};
    return arg_zset(call, 2, &search.zset) ? run(call, 3, &search) : REPLIED;
}

// The last STORE or STOREDIST counts, which key specifications cannot say.
static void find_radius_keys(const Slice *args, size_t count, KeyRefs *keys) {
    uint32_t destination = 0;
    for (uint32_t at = 5; at + 1 < count; at++)
        if (slice_is(args[at], "store") || slice_is(args[at], "storedist")) destination = ++at;
    vector_push(keys, (KeyRef){.index = 1, .flags = KEY_READS});
    if (destination) vector_push(keys, (KeyRef){.index = destination, .flags = KEY_OVERWRITES});
}

COMMAND(georadius, .arity = -6, .flags = CMD_WRITE | CMD_DENYOOM, .acl = ACL_GEO,
        .keys = {KEY_AT(1, KEY_READS), KEYS_AFTER("STORE", 6, 0, 0, KEY_OVERWRITES),
                 KEYS_AFTER("STOREDIST", 6, 0, 0, KEY_OVERWRITES)},
        .find_keys = find_radius_keys, .may_be_heavy = true, .since = "3.2.0",
        .syntax = "key longitude latitude " RADIUS STORING,
        .replaced_by = "GEOSEARCH or GEOSEARCHSTORE with BYRADIUS",
        .summary = "Lists or stores the members within a distance of a point.");

static Replied cmd_georadius(Call *call) {
    Search search = {.is_radius_command = true};
    if (!arg_zset(call, 1, &search.zset)) return REPLIED;
    if (!arg_geo_point(call, 2, &search.area.center)) return REPLIED;
    return parse_radius(call, 4, &search) ? run(call, 6, &search) : REPLIED;
}

COMMAND(georadius_ro, .arity = -6, .flags = CMD_READONLY, .acl = ACL_GEO,
        .keys = {KEY_AT(1, KEY_READS)}, .may_be_heavy = true, .since = "3.2.10",
        .syntax = "key longitude latitude " RADIUS, .replaced_by = "GEOSEARCH with BYRADIUS",
        .summary = "Lists the members within a distance of a point.");

static Replied cmd_georadius_ro(Call *call) { return cmd_georadius(call); }

COMMAND(georadiusbymember, .arity = -5, .flags = CMD_WRITE | CMD_DENYOOM, .acl = ACL_GEO,
        .keys = {KEY_AT(1, KEY_READS), KEYS_AFTER("STORE", 5, 0, 0, KEY_OVERWRITES),
                 KEYS_AFTER("STOREDIST", 5, 0, 0, KEY_OVERWRITES)},
        .find_keys = find_radius_keys, .may_be_heavy = true, .since = "3.2.0",
        .syntax = "key member " RADIUS STORING,
        .replaced_by = "GEOSEARCH or GEOSEARCHSTORE with FROMMEMBER and BYRADIUS",
        .summary = "Lists or stores the members within a distance of a member.");

static Replied cmd_georadiusbymember(Call *call) {
    Search search = {.is_radius_command = true};
    if (!arg_zset(call, 1, &search.zset) || !parse_member(call, 2, &search)) return REPLIED;
    // As in Redis, the radius goes unchecked if the key is missing.
    if (zset_count(&search.zset) > 0 && !parse_radius(call, 3, &search)) return REPLIED;
    return run(call, 5, &search);
}

COMMAND(georadiusbymember_ro, .arity = -5, .flags = CMD_READONLY, .acl = ACL_GEO,
        .keys = {KEY_AT(1, KEY_READS)}, .may_be_heavy = true, .since = "3.2.10",
        .syntax = "key member " RADIUS, .replaced_by = "GEOSEARCH with FROMMEMBER and BYRADIUS",
        .summary = "Lists the members within a distance of a member.");

static Replied cmd_georadiusbymember_ro(Call *call) { return cmd_georadiusbymember(call); }

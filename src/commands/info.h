// INFO's fields. Each part of the server writes its own, beside the code that knows them:
//
//   INFO_FIELDS(pubsub, INFO_STATS) { info_int(out, "pubsub_channels", ...); }
//
// Threads: The function runs under the exclusive gate, and should take microseconds.
#pragma once
#include "commands/executor.h"

typedef enum {
    INFO_SERVER,
    INFO_CLIENTS,
    INFO_MEMORY,
    INFO_PERSISTENCE,
    INFO_STATS,
    INFO_REPLICATION,
    INFO_CPU,
    INFO_HOTKEYS,
    INFO_MODULES,
    INFO_COMMANDSTATS,
    INFO_ERRORSTATS,
    INFO_LATENCYSTATS,
    INFO_CLUSTER,
    INFO_KEYSPACE,
    INFO_SECTIONS,
} InfoSection;

typedef struct InfoFields {
    InfoSection section;
    void (*write)(Executor *executor, Buffer *out);
    // They come first in their section. redis-cli takes the first field that starts with a name.
    bool lead;
} InfoFields;

#define INFO_FIELDS(id, ...)                                                                     \
    static void info_fields_##id(Executor *executor, Buffer *out);                               \
    static const InfoFields info_row_##id = {.write = info_fields_##id, .section = __VA_ARGS__}; \
    REGISTRY_ADD(ondol_info, InfoFields, info_row_##id);                                         \
    static void info_fields_##id([[maybe_unused]] Executor *executor, Buffer *out)

// What CONFIG RESETSTAT does for counts that are not in an executor's Stats, under the same rules.
typedef struct InfoReset {
    void (*reset)(Executor *executor);
} InfoReset;

#define INFO_RESET(id)                                         \
    static void info_reset_##id(Executor *executor);           \
    static const InfoReset reset_row_##id = {info_reset_##id}; \
    REGISTRY_ADD(ondol_resets, InfoReset, reset_row_##id);     \
    static void info_reset_##id([[maybe_unused]] Executor *executor)

void info_int(Buffer *out, const char *name, int64_t value);
void info_real(Buffer *out, const char *name, double value);     // With two decimals.
void info_text(Buffer *out, const char *name, const char *text); // Control bytes become '_'.
void info_bytes(Buffer *out, const char *name, size_t bytes);    // Adds NAME_human too.

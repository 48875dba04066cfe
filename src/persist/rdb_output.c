#include "persist/rdb_output.h"

#define PORTABLE_HEADER SLICE("REDIS0011")

static Slice field_deadlines_header(const RdbWriter *style) {
    return style->is_for_valkey ? SLICE("VALKEY080") : SLICE("REDIS0012");
}

static void append(RdbOutput *output, Slice bytes) {
    if (output->failed) return;
    output->failed = output->spool ? !spool_append(output->spool, bytes, output->error)
                                   : !draft_append(&output->draft, bytes, output->error);
}

static void drain(RdbWriter *writer) {
    RdbOutput *output = CONTAINER_OF(writer, RdbOutput, writer);
    Slice bytes = buffer_slice(&writer->out);
    transit_set(&output->buffer_share, (int64_t)writer->out.capacity);
    output->portable_checksum = rdb_checksum(output->portable_checksum, bytes);
    output->field_deadlines_checksum = rdb_checksum(output->field_deadlines_checksum, bytes);
    append(output, bytes);
    writer->out.size = 0;
}

static void begin(RdbOutput *output, const RdbWriter *style) {
    output->writer = (RdbWriter){.drain = drain, .has_field_deadlines = style->has_field_deadlines};
    rdb_writer_adopt_style(&output->writer, style);
    output->portable_checksum = rdb_checksum(0, PORTABLE_HEADER);
    output->field_deadlines_checksum = rdb_checksum(0, field_deadlines_header(style));
    append(output, style->has_field_deadlines ? field_deadlines_header(style) : PORTABLE_HEADER);
}

bool rdb_output_open(RdbOutput *output, const char *path, const RdbWriter *style, Buffer *error) {
    *output = (RdbOutput){.error = error};
    if (!draft_open(&output->draft, path, error)) return false;
    begin(output, style);
    return true;
}

void rdb_output_open_spool(RdbOutput *output, Spool *spool, const RdbWriter *style, Buffer *error) {
    *output = (RdbOutput){.spool = spool, .error = error};
    begin(output, style);
}

static bool raise_version(RdbOutput *output) {
    Slice header = field_deadlines_header(&output->writer);
    if (output->spool) return spool_overwrite_start(output->spool, header, output->error);
    return file_write_at(output->draft.fd, header, 0) ||
           file_fail(output->error, "write", output->draft.path.text);
}

bool rdb_output_commit(RdbOutput *output) {
    rdb_write_byte(&output->writer, RDB_OPCODE_END);
    drain(&output->writer);
    bool is_portable = !output->writer.has_field_deadlines;
    uint64_t checksum = is_portable ? output->portable_checksum : output->field_deadlines_checksum;
    append(output, (Slice){(const char *)&checksum, sizeof checksum});
    return !output->failed && (is_portable || raise_version(output)) &&
           (output->spool || draft_commit(&output->draft, output->error));
}

void rdb_output_close(RdbOutput *output) {
    if (!output->spool) draft_close(&output->draft);
    rdb_writer_free(&output->writer);
    transit_set(&output->buffer_share, 0);
}

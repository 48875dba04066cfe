#include "resp/writer.h"

#include "base/real.h"

void resp_insert_header(RespWriter out, size_t mark, void (*header)(RespWriter, size_t),
                        size_t count) {
    buffer_reserve(out.buffer, RESP_HEADER_MAX); // So that nothing below changes `end`.
    size_t end = out.buffer->size;
    header(out, count);
    char text[RESP_HEADER_MAX];
    size_t size = out.buffer->size - end;
    memcpy(text, out.buffer->data + end, size);
    out.buffer->size = end;
    buffer_insert(out.buffer, mark, (Slice){text, size});
}

static void write_line(Buffer *buffer, char type, Slice text) {
    char *out = buffer_reserve(buffer, text.size + 3);
    *out++ = type;
    for (size_t i = 0; i < text.size; i++)
        *out++ = text.data[i] == '\r' || text.data[i] == '\n' ? ' ' : text.data[i];
    resp_put_line_end(out);
    buffer->size += text.size + 3;
}

void resp_status(RespWriter out, Slice text) { write_line(out.buffer, '+', text); }

void resp_error(RespWriter out, Slice text) { write_line(out.buffer, '-', text); }

void resp_null(RespWriter out) {
    buffer_append(out.buffer, out.resp3 ? SLICE("_\r\n") : SLICE("$-1\r\n"));
}

void resp_null_array(RespWriter out) {
    buffer_append(out.buffer, out.resp3 ? SLICE("_\r\n") : SLICE("*-1\r\n"));
}

void resp_bool(RespWriter out, bool value) {
    if (out.resp3) buffer_append(out.buffer, value ? SLICE("#t\r\n") : SLICE("#f\r\n"));
    else resp_int(out, value);
}

void resp_double(RespWriter out, double value) {
    Digits digits;
    resp_double_text(out, slice_from_double(&digits, value));
}

void resp_double_text(RespWriter out, Slice text) {
    if (out.resp3) write_line(out.buffer, ',', text);
    else resp_bulk(out, text);
}

void resp_bulk_int(RespWriter out, int64_t value) {
    Digits digits;
    resp_bulk(out, slice_from_int64(&digits, value));
}

char *resp_bulk_room(RespWriter out, size_t size) {
    resp_header(out, '$', (int64_t)size);
    if (!buffer_has_room(out.buffer, size + 2) && !buffer_grow_if_wanted(out.buffer, size + 2))
        return nullptr;
    char *room = out.buffer->data + out.buffer->size;
    resp_put_line_end(room + size);
    out.buffer->size += size + 2;
    return room;
}

void resp_verbatim(RespWriter out, Slice text) {
    Slice format = out.resp3 ? SLICE("txt:") : SLICE("");
    resp_header(out, out.resp3 ? '=' : '$', (int64_t)(format.size + text.size));
    buffer_append(out.buffer, format);
    buffer_append(out.buffer, text);
    buffer_append(out.buffer, SLICE("\r\n"));
}

void resp_request(Buffer *buffer, const Slice *args, size_t count) {
    RespWriter out = {.buffer = buffer};
    resp_array(out, count);
    for (size_t i = 0; i < count; i++) resp_bulk(out, args[i]);
}

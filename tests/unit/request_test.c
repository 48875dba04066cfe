#include "resp/request.h"

#include "resp/writer.h"
#include "unit.h"

static const RequestLimits limits = {.args_max = 1000, .bulk_max = 5000};

static void write_random_request(Rng *rng, Buffer *wire, Buffer *canonical) {
    char bytes[5000];
    Slice args[40];
    size_t count = 1 + (rng_below(rng, COUNT_OF(args)) >> rng_below(rng, 5));
    bool is_inline = rng_below(rng, 4) == 0;
    for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = "ab*$1 \r\n"[rng_below(rng, 8)];
    for (size_t i = 0; i < count; i++)
        args[i] = (Slice){bytes + i, rng_below(rng, 300) >> rng_below(rng, 8)};
    resp_request(canonical, args, count);
    if (!is_inline) resp_request(wire, args, count);
    for (size_t i = 0; is_inline && i < count; i++) {
        buffer_printf(wire, " \"");
        for (size_t j = 0; j < args[i].size; j++) buffer_printf(wire, "\\x%02x", args[i].data[j]);
        buffer_printf(wire, i + 1 < count ? "\"" : "\"\r\n");
    }
}

// The reader gets an exact copy of what has arrived, so that a sanitizer sees any read past it.
SEEDED_TEST(request_reading_is_the_same_however_the_bytes_arrive, rng) {
    Buffer wire = {}, expected = {}, found = {};
    for (int i = 0; i < 1000; i++) write_random_request(rng, &wire, &expected);
    RequestBatch batch = {};
    RequestProgress progress = {};
    for (size_t done = 0, arrived = 0; done < wire.size;) {
        size_t more = rng_below(rng, 1 << 17) >> rng_below(rng, 18);
        arrived = MIN(wire.size, arrived + more);
        char *copy = mem_alloc(arrived - done);
        bytes_copy(copy, wire.data + done, arrived - done);
        CHECK(request_read_batch(&batch, (Slice){copy, arrived - done}, limits, &progress));
        size_t taken = batch.count ? 1 + rng_below(rng, batch.count) : 0;
        for (size_t i = 0; i < taken; i++)
            resp_request(&found, request_args(&batch, i), batch.requests[i].arg_count);
        if (taken) done += batch.requests[taken - 1].end;
        mem_free(copy);
    }
    CHECK(slice_equal(buffer_slice(&found), buffer_slice(&expected)));
    request_batch_free(&batch);
    buffer_free(&wire);
    buffer_free(&expected);
    buffer_free(&found);
}

TEST(request_errors_come_after_the_good_requests_before_them) {
    Slice input = SLICE("PING\r\n*1\r\n$5001\r\n");
    RequestBatch batch = {};
    RequestProgress progress = {};
    CHECK(request_read_batch(&batch, input, limits, &progress) && batch.count == 1);
    CHECK(!request_read_batch(&batch, slice_from(input, batch.requests[0].end), limits, &progress));
    CHECK_TEXT(slice_of(batch.error), "invalid bulk length");
    request_batch_free(&batch);
}

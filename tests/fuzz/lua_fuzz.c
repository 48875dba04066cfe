// The Lua libraries that parse what a script's caller sends. The scripts themselves are fixed.
#include "instance.h"

static void run_cmsgpack(Slice input) {
    instance_begin(false);
    CALL(SLICE("EVAL"),
         SLICE("pcall(cmsgpack.unpack_one, ARGV[1], 1) "
               "pcall(cmsgpack.unpack_limit, ARGV[1], 2, #ARGV[1] % 7) "
               "return {cmsgpack.unpack(cmsgpack.pack(cmsgpack.unpack(ARGV[1])))}"),
         SLICE("0"), input);
    instance_end();
}

static void seed_cmsgpack() {
    instance_begin(false);
    fuzz_add_seed(reply_contents(CALL(
        SLICE("EVAL"),
        SLICE(
            "return cmsgpack.pack({1, -200, 2^40, 0.1, 0.5, true, {a = {}}}, ('x'):rep(40), nil)"),
        SLICE("0"))));
    instance_end();
}

FUZZ_TARGET(cmsgpack, .run = run_cmsgpack, .seed = seed_cmsgpack);

// An input is a format, a number, and the bytes to unpack, with a line each.
static void run_struct(Slice input) {
    Slice format = fuzz_take_until(&input, '\n'), number = fuzz_take_until(&input, '\n');
    instance_begin(false);
    CALL(SLICE("EVAL"),
         SLICE("local format, n, bytes = unpack(ARGV) "
               "pcall(struct.size, format) "
               "pcall(struct.unpack, format, bytes, n) "
               "pcall(struct.pack, format, n, n, n, n, n, n) "
               "return struct.pack(format, struct.unpack(format, bytes))"),
         SLICE("0"), format, number, input);
    instance_end();
}

static void seed_struct() {
    fuzz_add_seed(SLICE(">bBhHlLT\n1\n0123456789012345678901234567890123456789"));
    fuzz_add_seed(SLICE("<!4 i3 x I8 f d\n-1e30\n0123456789012345678901234567890123456789"));
    fuzz_add_seed(SLICE("B c0 s c2\n2147483647\n\2abword\0cd"));
}

FUZZ_TARGET(struct, .run = run_struct, .seed = seed_struct);

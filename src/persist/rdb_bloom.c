// Bloom filters in RDB, as values of RedisBloom's module type.
#include "persist/rdb_value.h"
#include "types/bloom.h"

// The versions of the encoding that added fields.
enum { WITH_BIT_COUNT = 1, WITH_OPTIONS = 2, WITH_EXPANSION = 4 };
constexpr int VERSION = WITH_EXPANSION;

static bool read_layer(RdbReader *reader, unsigned version, Bloom *bloom) {
    BloomLayer layer = {};
    uint64_t hash_count, log2_bits = 0;
    Slice bytes;
    if (!rdb_read_module_integer(reader, &layer.capacity) ||
        !rdb_read_module_double(reader, &layer.error_rate) ||
        !rdb_read_module_integer(reader, &hash_count) ||
        !rdb_read_module_double(reader, &layer.bits_per_item))
        return false;
    if (version >= WITH_BIT_COUNT && (!rdb_read_module_integer(reader, &layer.bit_count) ||
                                      !rdb_read_module_integer(reader, &log2_bits)))
        return false;
    if (!rdb_read_module_string(reader, &bytes) ||
        !rdb_read_module_integer(reader, &layer.item_count))
        return false;

    double implied_bits = (double)layer.capacity * layer.bits_per_item;
    if (version < WITH_BIT_COUNT && implied_bits > 0 && implied_bits < 0x1p63)
        layer.bit_count = (uint64_t)implied_bits;
    layer.hash_count = MIN(hash_count, UINT32_MAX);
    layer.log2_bits = MIN(log2_bits, UINT8_MAX);
    if (!bloom_layer_is_valid(&layer) || bytes.size != bloom_layer_size(&layer))
        return rdb_fail(reader, "the sizes of a Bloom filter's layer do not agree");
    memcpy(bloom_append_layer(bloom, layer), bytes.data, bytes.size);
    return true;
}

static bool read_bloom(RdbReader *reader, unsigned version, Value *value) {
    if (version > VERSION)
        return rdb_fail(reader, "a Bloom filter has encoding %u, which Ondol lacks", version);
    uint64_t item_count, layer_count, options = 0, expansion = 2;
    if (!rdb_read_module_integer(reader, &item_count) ||
        !rdb_read_module_integer(reader, &layer_count) ||
        (version >= WITH_OPTIONS && !rdb_read_module_integer(reader, &options)) ||
        (version >= WITH_EXPANSION && !rdb_read_module_integer(reader, &expansion)))
        return false;
    if (layer_count == 0 || options > BLOOM_OPTIONS || expansion > UINT32_MAX)
        return rdb_fail(reader, "a Bloom filter has no layers, or unknown options");

    Bloom bloom = bloom_start(item_count, options, expansion);
    bool intact = true;
    for (; intact && layer_count > 0; layer_count--) intact = read_layer(reader, version, &bloom);
    *value = bloom_value(bloom);
    return intact;
}

static void write_layer(RdbWriter *writer, const BloomLayer *layer) {
    rdb_write_module_integer(writer, layer->capacity);
    rdb_write_module_double(writer, layer->error_rate);
    rdb_write_module_integer(writer, layer->hash_count);
    rdb_write_module_double(writer, layer->bits_per_item);
    rdb_write_module_integer(writer, layer->bit_count);
    rdb_write_module_integer(writer, layer->log2_bits);
    rdb_write_module_string(writer, (Slice){(const char *)layer->bytes, bloom_layer_size(layer)});
    rdb_write_module_integer(writer, layer->item_count);
}

static void write_bloom(RdbWriter *writer, Value value) {
    const BloomFilter *filter = value.root;
    rdb_write_module_type(writer, bloom_type.name, VERSION);
    rdb_write_module_integer(writer, filter->item_count);
    rdb_write_module_integer(writer, filter->layer_count);
    rdb_write_module_integer(writer, filter->options);
    rdb_write_module_integer(writer, filter->expansion);
    for (size_t i = 0; i < filter->layer_count; i++) write_layer(writer, &filter->layers[i]);
    rdb_write_module_end(writer);
}

RDB_MODULE_READER("MBbloom--", read_bloom);
RDB_WRITER(TYPE_BLOOM, write_bloom);

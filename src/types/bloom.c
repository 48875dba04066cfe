#include "types/bloom.h"

#include <math.h>
#include <stdckdint.h>

#include "base/mem.h"
#include "base/murmur.h"

// To the digits that RedisBloom uses, since sizes have to round as they do there.
constexpr double LN2 = 0.693147180559945;
constexpr double LN2_SQUARED = 0.480453013918201;

constexpr int BITS_PER_ITEM_MAX = 1600; // What the smallest positive error rate needs.

// An item's bits in a layer are at start + i * stride, modulo the layer's size.
typedef struct Probe {
    uint64_t start, stride;
} Probe;

static Probe probe_of(const BloomFilter *filter, Slice item) {
    if (LIKELY(filter->options & BLOOM_HASH_64)) {
        uint64_t start = murmur64a(item, 0xc6a4a7935bd1e995);
        return (Probe){start, murmur64a(item, start)};
    }
    uint32_t start = murmur32(item, 0x9747b28c);
    return (Probe){start, murmur32(item, start)};
}

// Dividing would take most of a lookup's time. The quotient that multiplying by the reciprocal
// gives is right or one too small.
static uint64_t bit_at(const BloomLayer *layer, Probe probe, uint32_t i) {
    uint64_t position = probe.start + i * probe.stride;
    uint64_t quotient = (uint64_t)((unsigned __int128)position * layer->reciprocal >> 64);
    uint64_t bit = position - quotient * layer->modulus;
    return bit >= layer->modulus ? bit - layer->modulus : bit;
}

static bool is_set(const BloomLayer *layer, Probe probe, uint32_t i) {
    uint64_t bit = bit_at(layer, probe, i);
    return layer->bytes[bit / 8] >> bit % 8 & 1;
}

static bool layer_contains(const BloomLayer *layer, Probe probe) {
    // Half of a full layer's bits are set, so a branch on each would be a coin toss. Four at once
    // rule out nearly every absent item, and their cache misses overlap.
    constexpr int GROUP = 4;
    for (uint32_t from = 0; from < layer->hash_count; from += GROUP) {
        bool all = true;
        for (uint32_t i = from; i < MIN(from + GROUP, layer->hash_count); i++)
            all &= is_set(layer, probe, i);
        if (!all) return false;
    }
    return true;
}

// The last layer is the largest, so it is the likeliest to hold an item.
static bool filter_contains(const BloomFilter *filter, Probe probe) {
    for (size_t i = filter->layer_count; i-- > 0;)
        if (layer_contains(&filter->layers[i], probe)) return true;
    return false;
}

bool bloom_contains(const Bloom *bloom, Slice item) {
    return filter_contains(bloom->filter, probe_of(bloom->filter, item));
}

static uint32_t hash_count_for(double bits_per_item) { return (uint32_t)ceil(LN2 * bits_per_item); }

// Adds an empty layer, unless that is impossible or makes the filter too large.
static bool grow(Bloom *bloom, uint64_t capacity, double error_rate) {
    BloomLayer layer = {.capacity = capacity, .error_rate = error_rate};
    layer.bits_per_item = -log(error_rate) / LN2_SQUARED;
    double bits = (double)capacity * layer.bits_per_item;
    if (capacity == 0 || !(bits / 8 + (double)bloom_size(bloom) <= BLOOM_BYTES_MAX)) return false;

    uint64_t whole_bits = MAX((uint64_t)bits, 1);
    if (!(bloom->filter->options & BLOOM_UNROUNDED)) {
        layer.log2_bits = 64 - __builtin_clzll(whole_bits);
        uint64_t rounded = (uint64_t)1 << layer.log2_bits;
        layer.capacity += (uint64_t)((double)(rounded - whole_bits) / layer.bits_per_item);
        whole_bits = rounded;
    }
    layer.bit_count = (whole_bits + 63) / 64 * 64;
    layer.hash_count = hash_count_for(layer.bits_per_item);
    bloom_append_layer(bloom, layer);
    return true;
}

BloomOutcome bloom_add(Bloom *bloom, Slice item) {
    Probe probe = probe_of(bloom->filter, item);
    if (filter_contains(bloom->filter, probe)) return BLOOM_PRESENT;

    BloomLayer *layer = &bloom->filter->layers[bloom->filter->layer_count - 1];
    if (UNLIKELY(layer->item_count >= layer->capacity)) {
        if (bloom->filter->options & BLOOM_NON_SCALING) return BLOOM_FULL;
        uint64_t capacity;
        if (ckd_mul(&capacity, layer->capacity, bloom->filter->expansion) ||
            !grow(bloom, capacity, layer->error_rate / 2))
            return BLOOM_CANNOT_GROW;
        layer = &bloom->filter->layers[bloom->filter->layer_count - 1];
    }
    for (uint32_t i = 0; i < layer->hash_count; i++) {
        uint64_t bit = bit_at(layer, probe, i);
        layer->bytes[bit / 8] |= 1 << bit % 8;
    }
    layer->item_count++;
    bloom->filter->item_count++;
    return BLOOM_ADDED;
}

bool bloom_create(Bloom *bloom, BloomSpec spec) {
    uint32_t options = BLOOM_UNROUNDED | BLOOM_HASH_64 | (spec.scales ? 0 : BLOOM_NON_SCALING);
    *bloom = bloom_start(0, options, spec.expansion);
    if (grow(bloom, spec.capacity, spec.scales ? spec.error_rate / 2 : spec.error_rate))
        return true;
    bloom_free(bloom);
    return false;
}

void bloom_free(Bloom *bloom) {
    for (size_t i = 0; bloom->filter && i < bloom->filter->layer_count; i++)
        mem_free(bloom->filter->layers[i].bytes);
    mem_free(bloom->filter);
    bloom->filter = nullptr;
}

uint64_t bloom_size(const Bloom *bloom) {
    uint64_t size = 0;
    for (size_t i = 0; i < bloom->filter->layer_count; i++)
        size += bloom_layer_size(&bloom->filter->layers[i]);
    return size;
}

Bloom bloom_start(uint64_t item_count, uint32_t options, uint32_t expansion) {
    BloomFilter *filter = mem_alloc(sizeof *filter);
    *filter = (BloomFilter){.item_count = item_count, .options = options, .expansion = expansion};
    return (Bloom){filter};
}

bool bloom_layer_is_valid(const BloomLayer *layer) {
    return layer->error_rate > 0 && layer->error_rate < 1 && layer->bits_per_item > 0 &&
           layer->bits_per_item <= BITS_PER_ITEM_MAX &&
           layer->hash_count == hash_count_for(layer->bits_per_item) && layer->bit_count % 8 == 0 &&
           layer->log2_bits < 64 && (uint64_t)1 << layer->log2_bits <= layer->bit_count;
}

uint8_t *bloom_append_layer(Bloom *bloom, BloomLayer layer) {
    size_t count = bloom->filter->layer_count + 1;
    size_t size = mem_class(sizeof(BloomFilter) + count * sizeof layer);
    bloom->filter = mem_realloc(bloom->filter, size);
    layer.modulus = layer.log2_bits ? (uint64_t)1 << layer.log2_bits : layer.bit_count;
    layer.reciprocal = UINT64_MAX / layer.modulus;
    layer.bytes = mem_zalloc(bloom_layer_size(&layer));
    bloom->filter->layers[bloom->filter->layer_count++] = layer;
    return layer.bytes;
}

// ---- The descriptor

static void free_value(Value value) { bloom_free(&(Bloom){value.root}); }

static Value copy_value(Value value) {
    const BloomFilter *filter = value.root;
    Bloom copy = bloom_start(filter->item_count, filter->options, filter->expansion);
    for (size_t i = 0; i < filter->layer_count; i++) {
        const BloomLayer *layer = &filter->layers[i];
        memcpy(bloom_append_layer(&copy, *layer), layer->bytes, bloom_layer_size(layer));
    }
    return bloom_value(copy);
}

static size_t count_value(Value value) {
    const BloomFilter *filter = value.root;
    return filter ? filter->item_count : 0;
}

static size_t measure_value(Value value, size_t) {
    const BloomFilter *filter = value.root;
    size_t bytes = mem_size(filter);
    for (size_t i = 0; i < filter->layer_count; i++) bytes += mem_size(filter->layers[i].bytes);
    return bytes;
}

static const char *name_encoding(Value) { return "raw"; }

const ValueType bloom_type = {
    .name = "MBbloom--",
    .may_be_empty = true,
    .free = free_value,
    .copy = copy_value,
    .count = count_value,
    .memory = measure_value,
    .encoding = name_encoding,
};

#include "types/bloom_chunks.h"

typedef struct [[gnu::packed]] FilterHeader {
    uint64_t item_count;
    uint32_t layer_count, options, expansion;
} FilterHeader;

typedef struct [[gnu::packed]] LayerHeader {
    uint64_t size, bit_count, item_count;
    double error_rate, bits_per_item;
    uint32_t hash_count;
    uint64_t capacity;
    uint8_t log2_bits;
} LayerHeader;

void bloom_write_header(const Bloom *bloom, Buffer *out) {
    const BloomFilter *filter = bloom->filter;
    FilterHeader head = {filter->item_count, filter->layer_count, filter->options,
                         filter->expansion};
    buffer_append(out, (Slice){(const char *)&head, sizeof head});
    for (size_t i = 0; i < filter->layer_count; i++) {
        const BloomLayer *layer = &filter->layers[i];
        LayerHeader header = {.size = bloom_layer_size(layer),
                              .bit_count = layer->bit_count,
                              .item_count = layer->item_count,
                              .error_rate = layer->error_rate,
                              .bits_per_item = layer->bits_per_item,
                              .hash_count = layer->hash_count,
                              .capacity = layer->capacity,
                              .log2_bits = layer->log2_bits};
        buffer_append(out, (Slice){(const char *)&header, sizeof header});
    }
}

static bool read_layer(const char *bytes, BloomLayer *layer) {
    LayerHeader header;
    memcpy(&header, bytes, sizeof header);
    *layer = (BloomLayer){.bit_count = header.bit_count,
                          .item_count = header.item_count,
                          .error_rate = header.error_rate,
                          .bits_per_item = header.bits_per_item,
                          .hash_count = header.hash_count,
                          .capacity = header.capacity,
                          .log2_bits = header.log2_bits};
    return bloom_layer_is_valid(layer) && header.size == bloom_layer_size(layer);
}

bool bloom_read_header(Bloom *bloom, Slice header) {
    FilterHeader head;
    if (header.size < sizeof head) return false;
    memcpy(&head, header.data, sizeof head);
    if (head.layer_count == 0 || head.options > BLOOM_OPTIONS ||
        header.size != sizeof head + head.layer_count * sizeof(LayerHeader))
        return false;

    *bloom = bloom_start(head.item_count, head.options, head.expansion);
    uint64_t size = 0;
    for (size_t at = sizeof head; at < header.size; at += sizeof(LayerHeader)) {
        BloomLayer layer;
        bool valid = read_layer(header.data + at, &layer);
        size += bloom_layer_size(&layer);
        if (!valid || size > BLOOM_BYTES_MAX) {
            bloom_free(bloom);
            return false;
        }
        bloom_append_layer(bloom, layer);
    }
    return true;
}

uint8_t *bloom_bytes_from(const Bloom *bloom, uint64_t offset, size_t *size) {
    for (size_t i = 0; i < bloom->filter->layer_count; i++) {
        const BloomLayer *layer = &bloom->filter->layers[i];
        if (offset < bloom_layer_size(layer)) {
            *size = bloom_layer_size(layer) - offset;
            return layer->bytes + offset;
        }
        offset -= bloom_layer_size(layer);
    }
    *size = 0;
    return nullptr;
}

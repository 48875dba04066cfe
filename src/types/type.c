#include "types/type.h"

#include "types/bitmap.h"
#include "types/bloom.h"
#include "types/hash.h"
#include "types/json.h"
#include "types/list.h"
#include "types/set.h"
#include "types/stream.h"
#include "types/string.h"
#include "types/zset.h"

const ValueType *const value_types[TYPE_COUNT] = {
    [TYPE_STRING] = &string_type, [TYPE_LIST] = &list_type,     [TYPE_STREAM] = &stream_type,
    [TYPE_ZSET] = &zset_type,     [TYPE_BITMAP] = &bitmap_type, [TYPE_SET] = &set_type,
    [TYPE_HASH] = &hash_type,     [TYPE_BLOOM] = &bloom_type,   [TYPE_JSON] = &json_type,
};

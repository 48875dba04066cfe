#include "containers/table_order.h"

#include "base/check.h"
#include "containers/directory.h"

void table_move_newest(Table *table, size_t position) {
    ASSERT(table_bucket_count(table) == 1 && position < table_count(table));
    Block **block = table_blocks(table);
    ASSERT(*block);
    size_t last = block_count(*block) - 1;
    if (position == last) return;
    uint8_t bytes[BLOCK_ITEM_MAX];
    BlockItem item = {bytes, block_sizes(*block)[last], (*block)->tags[last]};
    memcpy(bytes, block_item(*block, last), item.size);
    block_remove(block, last);
    block_insert(block, position, item);
}

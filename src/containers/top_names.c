#include "containers/top_names.h"

#include <stdlib.h>

#include "containers/name_map.h"

void top_names_free(TopNames *top) {
    VECTOR_EACH (&top->all, each) mem_free(*each);
    vector_free(&top->all);
    table_free(&top->by_name, nullptr);
}

static int compare_weights(const void *a, const void *b, void *measure) {
    int64_t first = (*(TopName *const *)a)->weights[*(size_t *)measure];
    int64_t second = (*(TopName *const *)b)->weights[*(size_t *)measure];
    return (first < second) - (first > second);
}

void top_names_sort(TopName **names, size_t count, size_t measure) {
    if (count > 0) qsort_r(names, count, sizeof(TopName *), compare_weights, &measure);
}

// Each measure in turn picks its heaviest from those that are not kept yet.
static void forget_light_names(TopNames *top) {
    TopNameList *all = &top->all;
    size_t kept = 0;
    for (size_t measure = 0; measure < TOP_MEASURES; measure++, kept += TOP_NAMES_KEPT)
        top_names_sort(all->items + kept, all->count - kept, measure);
    for (; all->count > kept; all->count--)
        mem_free(name_map_remove(&top->by_name, all->items[all->count - 1]->name));
}

void top_names_add(TopNames *top, Slice name, const int64_t weights[TOP_MEASURES]) {
    TopName *found = name_map_get(&top->by_name, name);
    if (!found) {
        if (top->all.count == TOP_NAMES_MAX) forget_light_names(top);
        found = mem_alloc(sizeof *found + name.size);
        *found = (TopName){.name = {(char *)(found + 1), name.size}};
        bytes_copy(found + 1, name.data, name.size);
        name_map_put(&top->by_name, name, found);
        vector_push(&top->all, found);
    }
    for (size_t i = 0; i < TOP_MEASURES; i++) found->weights[i] += weights[i];
}

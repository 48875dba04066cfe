#include "types/json_edit.h"

#include <stdlib.h>

#include "types/json_node.h"
#include "types/json_wide.h"

typedef struct Editor {
    const JsonMatches *matches;
    JsonChange *change;
    const void *context;
    Buffer out; // A stack of the new values on the way back up.
} Editor;

// The place at `depth` on the way to `place`.
static const JsonPlace *ancestor(const JsonMatches *matches, const JsonPlace *place, size_t depth) {
    while (place->depth > depth) place = &matches->places.items[place->parent];
    return place;
}

// The order in the text of where two places part; 0 if one is the other or inside it.
static int compare_ways(const JsonMatches *matches, const JsonPlace *a, const JsonPlace *b) {
    int order = 0;
    for (size_t depth = MIN(a->depth, b->depth); depth > 0; depth--) {
        a = ancestor(matches, a, depth);
        b = ancestor(matches, b, depth);
        if (a->position != b->position) order = a->position < b->position ? -1 : 1;
        if (a->parent == b->parent) break;
    }
    return order;
}

static int compare_matches(const void *left, const void *right, void *matches) {
    const JsonPlace *a = &((const JsonMatch *)left)->place, *b = &((const JsonMatch *)right)->place;
    int order = compare_ways(matches, a, b);
    return order ? order : (a->depth > b->depth) - (a->depth < b->depth);
}

void json_matches_sort(JsonMatches *matches, bool outermost) {
    if (matches->count < 2) return;
    qsort_r(matches->items, matches->count, sizeof(JsonMatch), compare_matches, matches);
    JsonMatch *last = matches->items;
    VECTOR_EACH (matches, match) {
        bool is_dropped = outermost ? compare_ways(matches, &last->place, &match->place) == 0
                                    : last->value == match->value;
        if (!is_dropped) *++last = *match;
    }
    matches->count = (size_t)(last + 1 - matches->items);
}

static void edit_value(Editor *editor, const Json *value, size_t depth, size_t first, size_t end);

static size_t position_at(const Editor *editor, size_t match, size_t depth) {
    return ancestor(editor->matches, &editor->matches->items[match].place, depth)->position;
}

// The matches from `first` to `end` are inside the container. They are taken from the back, so
// that a removal shifts none that is still to come.
static void edit_children(Editor *editor, const Json *container, size_t depth, size_t first,
                          size_t end) {
    JsonWide *wide = json_wide_open(container);
    size_t mark = editor->out.size;
    while (end > first) {
        size_t start = end - 1, position = position_at(editor, start, depth + 1);
        while (start > first && position_at(editor, start - 1, depth + 1) == position) start--;
        edit_value(editor, json_wide_at(wide, position), depth + 1, start, end);
        if (editor->out.size == mark) json_wide_remove(wide, position);
        else json_wide_replace(wide, position, json_in(&editor->out, mark));
        editor->out.size = mark;
        end = start;
    }
    json_wide_close(wide, &editor->out);
}

// The matches from `first` to `end` are the value itself or inside it.
static void edit_value(Editor *editor, const Json *value, size_t depth, size_t first, size_t end) {
    if (editor->matches->items[first].place.depth > depth) {
        edit_children(editor, value, depth, first, end);
    } else if (end - first == 1) {
        editor->change(value, editor->context, &editor->out);
    } else {
        Editor inner = {editor->matches, editor->change, editor->context, {}};
        edit_children(&inner, value, depth, first + 1, end);
        editor->change(json_in(&inner.out, 0), editor->context, &editor->out);
        buffer_free(&inner.out);
    }
}

static void edit_root(JsonDocument *document, Editor *editor) {
    edit_value(editor, document->root, 0, 0, editor->matches->count);
    if (editor->out.size) {
        json_document_store(document, json_in(&editor->out, 0));
    } else {
        mem_free(document->root);
        document->root = nullptr;
    }
    buffer_free(&editor->out);
}

static void change_to_moved(const Json *, const void *context, Buffer *out) {
    buffer_append(out, buffer_slice(context));
}

// Most changes are to one small value and keep its size. Those are written over it.
static void edit_small(JsonDocument *document, Editor *editor, Json *value) {
    Buffer fresh = {};
    editor->change(value, editor->context, &fresh);
    if (fresh.size == node_bytes(value).size && !node_is_reference(json_in(&fresh, 0))) {
        bytes_copy(value, fresh.data, fresh.size);
    } else {
        editor->change = change_to_moved;
        editor->context = &fresh;
        edit_root(document, editor);
    }
    buffer_free(&fresh);
}

void json_edit(JsonDocument *document, const JsonMatches *matches, JsonChange *change,
               const void *context) {
    if (matches->count == 0) return;
    Editor editor = {matches, change, context, {}};
    Json *first = (Json *)matches->items[0].value;
    if (matches->count == 1 && !node_is_reference(first)) edit_small(document, &editor, first);
    else edit_root(document, &editor);
}

void json_change_remove(const Json *value, const void *, Buffer *) { json_free(value); }

void json_change_replace(const Json *value, const void *context, Buffer *out) {
    json_free(value);
    json_put_copy(out, context);
}

static void merge_member(JsonWide *object, Slice name, const Json *patch, Buffer *scratch) {
    size_t position, mark = scratch->size;
    const Json *old = json_wide_find(object, name, &position);
    if (json_kind(patch) == JSON_NULL) {
        if (!old) return;
        json_free(old);
        json_wide_remove(object, position);
        return;
    }
    json_change_merge(old, patch, scratch);
    if (old) json_wide_replace(object, position, json_in(scratch, mark));
    else json_wide_append(object, name, json_in(scratch, mark));
    scratch->size = mark;
}

void json_change_merge(const Json *value, const void *context, Buffer *out) {
    const Json *patch = context;
    bool patches = json_kind(patch) == JSON_OBJECT;
    bool keeps = patches && value && json_kind(value) == JSON_OBJECT;
    if (value && !keeps) json_free(value);
    if (!patches) {
        json_put_copy(out, patch);
        return;
    }
    JsonWide *object = keeps ? json_wide_open(value) : json_wide_new(JSON_OBJECT);
    for (JsonWalk at = json_walk(patch); json_next(&at);)
        merge_member(object, at.name, at.value, out);
    json_wide_close(object, out);
}

static bool is_array_of_reals(const Json *container) {
    bool has_real = false;
    for (JsonWalk at = json_walk(container); json_next(&at);) {
        if (at.named || json_kind(at.value) != JSON_NUMBER) return false;
        has_real |= json_number(at.value).is_real;
    }
    return has_real;
}

static bool put_rounded_number(Buffer *out, const Json *value, JsonPrecision precision) {
    JsonNumber rounded;
    if (!json_real(json_number_double(json_number(value)), precision, &rounded)) return false;
    json_put_number(out, rounded);
    return true;
}

bool json_put_rounded(Buffer *out, const Json *value, JsonPrecision precision) {
    if (!json_is_container(value)) {
        json_put_copy(out, value);
        return true;
    }
    JsonWide *copy = json_wide_new(json_kind(value));
    bool rounds = is_array_of_reals(value);
    size_t mark = out->size;
    for (JsonWalk at = json_walk(value); json_next(&at); out->size = mark) {
        if (!(rounds ? put_rounded_number : json_put_rounded)(out, at.value, precision)) {
            json_wide_free(copy);
            return false;
        }
        json_wide_append(copy, at.name, json_in(out, mark));
    }
    json_wide_close(copy, out);
    return true;
}

#include "script/functions.h"

#include <ctype.h>

#include "containers/name_map.h"
#include "script/register.h"
#include "script/shebang.h"

constexpr int LOAD_TIME_LIMIT_US = 500000;

#define BAD_NAME_MESSAGE                                                                       \
    "Library names can only contain letters, numbers, or underscores(_) and must be at least " \
    "one character long"

void functions_init(Functions *functions, Runner *runner) {
    *functions = (Functions){.runner = runner};
    link_init(&functions->libraries);
}

// The result lasts until the next.
static Slice fold_case(const Functions *functions, Slice name) {
    Buffer *scratch = &functions->runner->sandbox.scratch;
    scratch->size = 0;
    char *folded = buffer_reserve(scratch, name.size);
    for (size_t i = 0; i < name.size; i++) folded[i] = ascii_lower(name.data[i]);
    return (Slice){folded, name.size};
}

Function *functions_find(const Functions *functions, Slice name) {
    return name_map_get(&functions->functions_named, fold_case(functions, name));
}

Library *functions_find_library(const Functions *functions, Slice name) {
    return name_map_get(&functions->libraries_named, name);
}

static void index_function(Functions *functions, Function *function) {
    name_map_put(&functions->functions_named, fold_case(functions, slice_of(function->name)),
                 function);
}

static void attach(Functions *functions, Library *library) {
    link_append(&functions->libraries, &library->in_all);
    name_map_put(&functions->libraries_named, slice_of(library->name), library);
    VECTOR_EACH (&library->functions, function) index_function(functions, *function);
}

static void detach(Functions *functions, Library *library) {
    link_remove(&library->in_all);
    name_map_remove(&functions->libraries_named, slice_of(library->name));
    VECTOR_EACH (&library->functions, function) {
        Slice name = fold_case(functions, slice_of((*function)->name));
        name_map_remove(&functions->functions_named, name);
    }
}

static void drop(Functions *functions, Library *library) {
    detach(functions, library);
    VECTOR_EACH (&library->functions, function) {
        luaL_unref(functions->runner->sandbox.lua, LUA_REGISTRYINDEX, (*function)->reference);
        mem_free((*function)->name);
        mem_free((*function)->description);
        mem_free(*function);
    }
    vector_free(&library->functions);
    buffer_free(&library->text);
    mem_free(library->name);
    mem_free(library);
}

static Library *first_library(const Functions *functions) {
    const Link *all = &functions->libraries;
    return link_is_alone(all) ? nullptr : CONTAINER_OF(all->next, Library, in_all);
}

void functions_clear(Functions *functions) {
    for (Library *library; (library = first_library(functions));) drop(functions, library);
}

bool functions_delete(Functions *functions, Slice library_name) {
    Library *library = functions_find_library(functions, library_name);
    if (library) drop(functions, library);
    return library != nullptr;
}

static bool is_valid_name(Slice name) {
    for (size_t i = 0; i < name.size; i++)
        if (!isalnum((unsigned char)name.data[i]) && name.data[i] != '_') return false;
    return name.size > 0;
}

const char *functions_check_name(const Loading *loading, Slice name) {
    if (!is_valid_name(name)) return BAD_NAME_MESSAGE;
    const Function *namesake = functions_find(loading->incoming, name);
    if (!namesake) return nullptr;
    if (namesake->library != loading->library) return "Function already exists in another library";
    return slice_equal(slice_of(namesake->name), name) ? "Function already exists in the library"
                                                       : nullptr;
}

void functions_register(Loading *loading, Function function) {
    Function *own = mem_alloc(sizeof *own);
    *own = function;
    own->library = loading->library;
    vector_push(&loading->library->functions, own);
    index_function(loading->incoming, own);
}

static bool run_library(Loading *loading, Slice code, Buffer *error) {
    Runner *runner = loading->incoming->runner;
    lua_State *lua = runner->sandbox.lua;
    if (!sandbox_compile(&runner->sandbox, code, "@user_function")) {
        buffer_printf(error, "Error compiling function: %s", lua_tostring(lua, -1));
        lua_pop(lua, 1);
        return false;
    }
    size_t error_start = error->size;
    push_loading_globals(lua);
    sandbox_show_globals(lua);
    bool has_run = runner_load(runner, &loading->run, error);
    lua_pushvalue(lua, SLOT_GLOBALS);
    sandbox_show_globals(lua);
    if (!has_run) buffer_insert(error, error_start, SLICE("Error registering functions: "));
    else if (loading->library->functions.count == 0)
        buffer_printf(error, "No functions registered");
    return error->size == error_start;
}

static bool is_name_free(const Functions *functions, Slice name, Buffer *error) {
    if (!functions || !functions_find_library(functions, name)) return true;
    buffer_printf(error, "Library '%.*s' already exists", SLICE_PRINT(name));
    return false;
}

static Library *load_named(Functions *incoming, Slice name, Slice code, bool is_timed,
                           Buffer *error) {
    Library *library = mem_zalloc(sizeof *library);
    library->name = mem_copy_text(name);
    attach(incoming, library);
    Loading loading = {{.time_limit_us = is_timed ? LOAD_TIME_LIMIT_US : 0}, incoming, library};
    if (run_library(&loading, code, error)) return library;
    drop(incoming, library);
    return nullptr;
}

Library *functions_load(Functions *incoming, Slice text, const Functions *reserved, bool is_timed,
                        Buffer *error) {
    Slice code;
    Buffer name_bytes = {};
    Library *library = nullptr;
    if (shebang_read_library(text, &code, &name_bytes, error)) {
        Slice name = buffer_slice(&name_bytes);
        if (!is_valid_name(name)) buffer_printf(error, BAD_NAME_MESSAGE);
        else if (is_name_free(incoming, name, error) && is_name_free(reserved, name, error))
            library = load_named(incoming, name, code, is_timed, error);
    }
    if (library) buffer_append(&library->text, text);
    buffer_free(&name_bytes);
    return library;
}

// One that has the name of a function that is to stay.
static const Function *find_clash(const Functions *functions, const Functions *incoming) {
    EACH_LIBRARY (incoming, library) {
        VECTOR_EACH (&library->functions, function) {
            const Function *old = functions_find(functions, slice_of((*function)->name));
            if (old && !functions_find_library(incoming, slice_of(old->library->name)))
                return *function;
        }
    }
    return nullptr;
}

bool functions_merge(Functions *functions, Functions *incoming, Buffer *error) {
    const Function *clash = find_clash(functions, incoming);
    if (clash) {
        buffer_printf(error, "Function %s already exists", clash->name);
        return false;
    }
    EACH_LIBRARY (incoming, library) functions_delete(functions, slice_of(library->name));
    for (Library *library; (library = first_library(incoming));) {
        detach(incoming, library);
        attach(functions, library);
    }
    return true;
}

// The libraries of functions, which unlike scripts are part of the data.
//
// Threads:    Under the exclusive gate.
// Invariants: 1. A function's name, in any case, belongs to one library. Redis lets that library
//                have it in several cases, and then the last is called.
//             2. A change is made whole or not at all.
#pragma once
#include "containers/table.h"
#include "script/runner.h"

typedef struct Function {
    char *name, *description; // The description may be null.
    unsigned flags;
    int reference; // In Lua's registry.
    const struct Library *library;
} Function;

typedef struct Library {
    char *name;
    Buffer text;
    VECTOR(Function *) functions;
    Link in_all;
} Library;

typedef struct Functions {
    Runner *runner;
    Link libraries;        // In the order in which they came.
    Table libraries_named; // By name.
    Table functions_named; // By name in lower case.
} Functions;

// Loops with `library` pointing at each in turn.
#define EACH_LIBRARY(functions, library)                                                \
    for (Library *library = CONTAINER_OF((functions)->libraries.next, Library, in_all); \
         &library->in_all != &(functions)->libraries;                                   \
         library = CONTAINER_OF(library->in_all.next, Library, in_all))

void functions_init(Functions *functions, Runner *runner);
void functions_clear(Functions *functions);

Function *functions_find(const Functions *functions, Slice name);        // Null if absent.
Library *functions_find_library(const Functions *functions, Slice name); // The same.
bool functions_delete(Functions *functions, Slice library_name);         // False if absent.

// Runs a library's text, and adds it to `incoming`. On failure gives null and appends the reason.
// One whose name is taken in `reserved`, which may be null, is refused without being run.
Library *functions_load(Functions *incoming, Slice text, const Functions *reserved, bool is_timed,
                        Buffer *error);

// Moves all of `incoming` into `functions`, or nothing and appends the reason. A library takes the
// place of any that has its name.
bool functions_merge(Functions *functions, Functions *incoming, Buffer *error);

// The rest is for redis.register_function, whose run is part of this.
typedef struct Loading {
    Run run;
    Functions *incoming;
    Library *library;
} Loading;

const char *functions_check_name(const Loading *loading, Slice name); // What is wrong, or null.
void functions_register(Loading *loading, Function function);         // Takes over its texts.

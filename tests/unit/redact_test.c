#include "commands/redact.h"

#include "unit.h"

// In `shown`, "#" stands for a hidden argument.
static bool shows_as(const CommandTable *commands, const char *request, const char *shown) {
    Slices args = {}, expected = {}, copy = {};
    CHECK(words_split(slice_of(request), &args, nullptr));
    CHECK(words_split(slice_of(shown), &expected, nullptr) && expected.count == args.count);
    const Command *command = command_lookup(commands, args.items, args.count);
    const Slice *actual = command_redacted(command, args.items, args.count, &copy);
    bool is_same = true;
    for (size_t i = 0; i < args.count; i++) {
        Slice word = expected.items[i];
        is_same &= slice_equal(actual[i], slice_is(word, "#") ? REDACTED : word);
    }
    vector_free(&args);
    vector_free(&expected);
    vector_free(&copy);
    return is_same;
}

TEST(redact_hides_passwords_even_in_a_malformed_request) {
    static const char *const cases[][2] = {
        {"SET auth pw", "SET auth pw"},
        {"AUTH me pw more", "AUTH # # #"},
        {"HELLO 3 AUTH me pw SETNAME x", "HELLO 3 AUTH # # SETNAME x"},
        {"HELLO 3 SETNAME auth AUTH me pw", "HELLO 3 SETNAME auth # # #"},
        {"HELLO AUTH pw", "HELLO AUTH #"},
        {"MIGRATE h 1 k 0 0 oops AUTH pw", "MIGRATE h 1 k 0 0 oops AUTH #"},
        {"MIGRATE h 1 k 0 0 AUTH2 me pw KEYS auth k", "MIGRATE h 1 k 0 0 AUTH2 # # KEYS auth k"},
        {"ACL SETUSER me on >pw", "ACL SETUSER # # #"},
        {"ACL DRYRUN me AUTH pw", "ACL DRYRUN me AUTH #"},
        {"CONFIG SET port 1 REQUIREPASS pw", "CONFIG SET port 1 REQUIREPASS #"},
        {"CONFIG SET requirpass pw tls-key-file-pass pw",
         "CONFIG SET requirpass # tls-key-file-pass #"},
    };
    CommandTable *commands = command_table_new();
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK(shows_as(commands, cases[i][0], cases[i][1]));
    command_table_free(commands);
}

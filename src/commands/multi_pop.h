// The arguments of LMPOP, ZMPOP and their blocking forms:
//
//   [timeout] numkeys key ... <FRONT|BACK> [COUNT count]
#pragma once
#include "commands/blocking.h"

typedef struct MultiPop {
    BlockOn on; // Without its type.
    bool from_back;
    int64_t count;
} MultiPop;

// `front` and `back` are the command's words for the two ends. False after sending the error.
[[nodiscard]] bool multi_pop_parse(Call *call, const char *front, const char *back, MultiPop *pop);

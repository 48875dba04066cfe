// Changes to RDB bytes that keep the lengths around them right, as changes to single bytes do not.
#pragma once
#include "fuzz.h"

void mutate_rdb(Slice input, Rng *rng, Buffer *out);

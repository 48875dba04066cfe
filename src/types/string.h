// Strings. Their forms are those of containers/value.h.
#pragma once
#include "types/type.h"

extern const ValueType string_type;

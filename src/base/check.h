// Assertions, for our own mistakes. Other people's mistakes get an error instead.
#pragma once
#include "base/macros.h"

[[noreturn]] void check_failed(const char *condition, const char *file, int line);

// Stays on in release builds, so the condition must be cheap.
#define ASSERT(condition) \
    (LIKELY(condition) ? (void)0 : check_failed(#condition, __FILE__, __LINE__))

// For conditions that would cost measurable time on the fast path.
#ifdef NDEBUG
#define DEBUG_ASSERT(condition) ((void)sizeof(!(condition)))
#else
#define DEBUG_ASSERT(condition) ASSERT(condition)
#endif

#define UNREACHABLE() check_failed("unreachable", __FILE__, __LINE__)

// Vector code that is written once, with the compiler's vector types, and runs on any CPU.
#pragma once
#include <stdint.h>

// Compiles a function for each of several instruction sets; the loader picks the best that the CPU
// has. That choice runs before the sanitizers are ready, and every arm64 has the same vectors.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__SANITIZE_ADDRESS__)
#define VECTORISED __attribute__((target_clones("avx2", "sse4.2", "default")))
#else
#define VECTORISED
#endif

// These may lie at any address.
typedef uint8_t U8x16 __attribute__((vector_size(16), aligned(1)));
typedef uint16_t U16x8 __attribute__((vector_size(16), aligned(1)));
typedef uint32_t U32x4 __attribute__((vector_size(16), aligned(1)));
typedef uint64_t U64x4 __attribute__((vector_size(32), aligned(1)));

// Sequences of commands. An input is inline commands, and starts with the samples that it names.
#include "base/keyhash.h"
#include "generator.h"
#include "instance.h"
#include "samples.h"

static bool names(Slice input, const Sample *sample) {
    return memmem(input.data, input.size, sample->key, strlen(sample->key)) != nullptr;
}

static void run_commands(Slice input) {
    samples_prepare();
    instance_begin(input.size % 2);
    for (size_t i = 0; i < sample_count; i++)
        if (names(input, &samples[i])) sample_restore(&samples[i]);
    instance_run_lines(input);
    instance_end();
}

static void seed_commands() {
    Rng rng = {1};
    for (size_t i = 0; i < 4 * sample_count; i++) {
        const Sample *sample = &samples[i % sample_count];
        Buffer lines = {};
        for (int n = 0; n < 16; n++) generate_command(&rng, sample->group, sample->key, &lines);
        fuzz_add_seed(buffer_slice(&lines));
        buffer_free(&lines);
    }
}

// Replaces some lines and adds others, about a key that the input has already.
static void mutate_commands(Slice input, Rng *rng, Buffer *out) {
    const Sample *sample = &samples[rng_below(rng, sample_count)];
    for (size_t tries = sample_count; tries > 0 && !names(input, sample); tries--)
        sample = &samples[rng_below(rng, sample_count)];
    while (input.size > 0) {
        Slice line = fuzz_take_until(&input, '\n');
        if (rng_below(rng, 2) == 0) {
            generate_command(rng, sample->group, sample->key, out);
        } else {
            buffer_append(out, line);
            buffer_append_byte(out, '\n');
        }
    }
    for (uint64_t n = rng_below(rng, 8); n > 0; n--)
        generate_command(rng, sample->group, sample->key, out);
}

FUZZ_TARGET(commands, .run = run_commands, .seed = seed_commands, .mutate = mutate_commands);

// Long runs reach states that short inputs do not. The input only seeds the generator.
static void run_marathon(Slice input) {
    Rng rng = {keyhash(input)};
    const Sample *sample = &samples[rng_below(&rng, sample_count)];
    samples_prepare();
    instance_begin(rng_below(&rng, 2));
    Buffer line = {};
    for (int step = 0; step < 500; step++) {
        if (step % 25 == 0) sample_restore(sample); // Refused unless the key has gone.
        line.size = 0;
        generate_command(&rng, sample->group, sample->key, &line);
        instance_run_lines(buffer_slice(&line));
    }
    buffer_free(&line);
    instance_end();
}

static void seed_marathon() { fuzz_add_seed(SLICE("marathon")); }

FUZZ_TARGET(marathon, .run = run_marathon, .seed = seed_marathon);

// MIGRATE. A thread of its own talks to the target, holding no lock, while the client is suspended.
// Meanwhile the keys can be read and their writers are parked, so the target gets their last state.
// Inside a transaction or script nothing may wait, and the exchange runs with the caller's locks.
#pragma once
#include "commands/engine.h"

typedef struct Migrations Migrations;

Migrations *migrations_new(Engine *engine); // Before any thread uses an executor.

// Once the server is stopping and its workers have ended. What is under way is given up.
void migrations_stop(Migrations *migrations);
void migrations_free(Migrations *migrations); // Null is allowed.

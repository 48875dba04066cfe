// Runs a heavy command on a helper thread; heavy.h has the handler's side of it.
//
// The worker makes a view of the keys that the row says are read, and halts the session with the
// request still in its input. A helper runs the handler on that view, and the request is then
// planned, locked and admitted once more like any other. Instead of running, it takes the helper's
// reply, or stores its result.
//
// Invariants: 1. A read takes effect when the view is made.
//             2. A write takes effect when it is concluded, and only if the view is still true. So
//                does a read by a client that tracks keys, or an invalidation could overtake it.
//                Their keys are reserved meanwhile, so only what cannot be parked gets in the way.
//             3. A helper with a view takes no lock, and nobody waits for it with one held.
//             4. A session has one errand at most.
#pragma once
#include "commands/heavy.h"

typedef struct Errands Errands;
typedef struct Errand Errand;

Errands *errands_new(size_t worker_count);
void errands_free(Errands *errands); // Waits for the helpers. Every session is closed.

// For tests: while they are held, the helpers start no errand.
void errands_hold(Errands *errands, bool is_held);

// For a call whose handler has found it heavy, with its keys still locked. Halts the session, or
// parks it if a writer is to go first.
void errand_start(Call *call);

// For the request of a session whose errand is back, with its keys locked. If this gives true,
// running the call concludes the errand; run or not, errand_end follows. Otherwise the errand has
// ended, and the command runs again.
bool errand_collect(Call *call);

int64_t errand_duration_ns(const Errand *errand); // Its time on the helper; 0 for null.

// Drops the session's errand, whether it is back or not.
void errand_end(Session *session);

// On a helper, for call_finish.
void errand_keep_result(Session *stand_in, Finish *finish, Result result);

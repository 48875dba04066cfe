"""Looks for a serial order of all operations that keeps three rules:

1. A client's operations are in the order in which it sent them.
2. One that was answered before another was sent comes first.
3. The model, running them in that order, gives the replies that the server gave.

The search is depth first, and never returns to a pair of progress and state that it has seen.
"""

from support.history.model import outcomes


def _next_operations(history, progress):
    """Those that rules 1 and 2 allow, with the likeliest first."""
    heads = [(client, operations[done]) for client, (operations, done)
             in enumerate(zip(history, progress)) if done < len(operations)]
    heads.sort(key=lambda head: head[1].received_ns)
    return [head for head in heads if head[1].sent_ns <= heads[0][1].received_ns]


def _steps(history, progress, state):
    steps = []
    for client, operation in _next_operations(history, progress):
        further = (*progress[:client], progress[client] + 1, *progress[client + 1:])
        for outcome in outcomes(state, client, operation):
            if outcome is state:  # A read that fits now loses nothing by going first.
                return [(further, state)]
            steps.append((further, outcome))
    return steps


def find_fault(history):
    """`history` has a list of Operations for each client. None if an order explains it."""
    end = tuple(len(operations) for operations in history)
    furthest = (0,) * len(history), {}
    stack, seen = [furthest], set()
    while stack:
        progress, state = stack.pop()
        if progress == end:
            return None
        mark = progress, frozenset(state.items())
        if mark in seen:
            continue
        seen.add(mark)
        if sum(progress) > sum(furthest[0]):
            furthest = progress, state
        stack += reversed(_steps(history, progress, state))

    progress, state = furthest
    return "\n".join([
        f"No order explains more than {sum(progress)} of {sum(end)} operations. They leave {state}",
        *(f"Client {client} cannot go on with {operation}"
          for client, operation in _next_operations(history, progress))])

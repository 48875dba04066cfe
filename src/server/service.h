// The server as a system service: `daemonize`, `pidfile` and `supervised`.
#pragma once

// Comes before any thread is started. With `daemonize` it returns only in a new process. The old
// one exits once that is ready or has failed, and its status says which.
bool service_begin();

void service_ready();
void service_end();

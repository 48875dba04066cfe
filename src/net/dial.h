// Makes outgoing connections. The sockets do not block.
#pragma once

// The caller's way to wait until `fd` is writable. It returns false to give up on that address.
typedef bool DialWait(int fd, void *context);

// Both return a socket, or -1 and set `*reason` and errno, which is ENXIO for an unknown host.
// Each of a host's addresses is tried in turn.
int dial_tcp(const char *host, int port, DialWait *wait, void *context, const char **reason);
int dial_unix(const char *path, const char **reason);

// Changing where the data files go while the server runs. Paths are relative to the process's
// working directory and are read without a lock, so they change only while no thread uses one.
#pragma once

struct Server;

// The `obstacle` of a setting that names a data file.
const char *data_paths_obstacle(const struct Server *server);

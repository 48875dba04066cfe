// `ondol-server --check`: verifies saved data without serving it, and mends a log on request.
#pragma once

// `path` is a snapshot, a log file, a manifest, or a folder that holds any of those. Findings go to
// standard output. True if everything is sound, or has been made so.
bool check_path(const char *path, bool repairs);

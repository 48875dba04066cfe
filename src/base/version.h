#pragma once

#define ONDOL_VERSION "0.1.0"

// The release whose behaviour Ondol has. Clients choose their commands by it.
#define REDIS_VERSION "8.8.0"

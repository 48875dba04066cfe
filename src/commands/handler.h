// What a file of commands includes.
#pragma once
#include "base/check.h"
#include "commands/args.h"
#include "commands/call.h"
#include "commands/command.h"
#include "commands/heavy.h"
#include "commands/key.h"
#include "commands/reply.h"

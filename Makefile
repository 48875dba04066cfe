# make            builds build/ondol-server and build/ondol-cli
# make run        installs missing packages, builds, and serves with its data in data/
# make test       the same set-up, then the unit tests and the tests over a socket
# make test-long  the full form of the histories, faults, limits and the long run: about an hour
# make test-peers compares with Redis and Valkey, and tries real clients
# make test-install, make test-ports  try the installation and the package; clang and arm64
# make install    installs under PREFIX (/usr/local), staged in DESTDIR; also make uninstall
# make deb        makes build/ondol_VERSION_ARCH.deb
# make bench      measures beside Redis and Valkey; ARGS=--help lists the options
#                 SUITE=sweep times every data command, and SUITE=situations the unusual loads
# make docs       renews docs/commands.md and docs/settings.md from the tables
# make fuzz       fuzzes each parser for SECONDS; TARGETS=NAME picks one
# make coverage   runs the tests and lists the lines that they reach in each file
# make lint       checks format, layers, clang-tidy, flake8 and mypy; make format mends the first
#
# MODE=debug, asan or tsan builds and tests that variant, under build/MODE/.

MODE ?= release
PYTHON ?= /usr/bin/python3
CLANG ?= clang-22
CLANG_FORMAT ?= clang-format-22
CLANG_TIDY ?= clang-tidy-22
JOBS := $(shell nproc)
MAKEFLAGS += $(if $(filter 0,$(MAKELEVEL)),--jobs=$(JOBS)) --no-print-directory --no-builtin-rules

LIBRARIES += libxxhash
LIBRARIES += libisal
LIBRARIES += liblzf
LIBRARIES += yajl
LIBRARIES += libpcre2-8
LIBRARIES += lua5.1 lua5.1-cjson lua5.1-bitop
LIBRARIES += msgpack
LIBRARIES += openssl

FLAGS_release := -O2 -g -DNDEBUG -flto=auto
FLAGS_debug := -O1 -g
SANITIZED := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
# The instrumentation hides sizes from two of GCC's warnings, which the other modes have.
FLAGS_asan := $(SANITIZED) -Wno-array-bounds -Wno-stringop-overread
FLAGS_tsan := -O1 -g -fsanitize=thread
FLAGS_fuzz := $(SANITIZED) -gline-tables-only -fsanitize=fuzzer-no-link -DBLOOM_BYTES_MAX=262144
# Counted straight into the file, so that a server that a test kills counts too.
FLAGS_coverage := -O1 -fprofile-instr-generate=$(abspath build/coverage/profiles)/%m.profraw \
    -fcoverage-mapping -fprofile-continuous -fprofile-update=atomic
ifndef FLAGS_$(MODE)
$(error MODE must be release, debug, asan or tsan)
endif

ifneq ($(filter asan tsan fuzz,$(MODE)),)
UNUSED_HEAP := src/base/heap_jemalloc.c src/base/heap_jemalloc_start.c
else
UNUSED_HEAP := src/base/heap_sanitizer.c
LIBRARIES += jemalloc
endif

BUILD := $(if $(filter release,$(MODE)),build,build/$(MODE))

# Without strict aliasing, because a type's handle is laid over a Value's root (types/type.h).
LANGUAGE := -std=c23 -D_GNU_SOURCE -iquote src -pthread -fno-strict-aliasing
WARNINGS := -Wall -Wextra -Wshadow -Wvla $(if $(CI),-Werror)
# Asked once, at first use, which is after `make run` has installed the packages.
LIBRARY_CFLAGS = $(eval LIBRARY_CFLAGS := $(shell pkg-config --cflags $(LIBRARIES)))$(LIBRARY_CFLAGS)
LDFLAGS ?= -Wl,--as-needed,-z,relro,-z,now
LIBRARY_LIBS = $(shell pkg-config --libs $(LIBRARIES)) -lm
ALL_CFLAGS = $(LANGUAGE) $(WARNINGS) $(FLAGS_$(MODE)) -fno-plt $(LIBRARY_CFLAGS) $(CPPFLAGS) $(CFLAGS)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
CORE := $(call objects,$(filter-out $(UNUSED_HEAP) src/cli/%,$(wildcard src/*/*.c)))
UNIT := $(call objects,$(wildcard tests/unit/*.c))
LOAD := $(call objects,$(wildcard bench/*.c))
DISPATCH := $(call objects,$(wildcard bench/dispatch/*.c) bench/template.c)
FUZZ := $(call objects,$(wildcard tests/fuzz/*.c) $(patsubst %,src/cli/%.c,print source text))
MAIN := $(call objects,src/main.c)
# The client links only what it shares with the server, and a catalog that the server prints.
CLI := $(BUILD)/obj/catalog.o $(call objects,$(wildcard src/cli/*.c src/net/*.c src/resp/*.c) \
    src/commands/syntax.c \
    $(patsubst %,src/base/%.c,buffer check clock grisu mem number real spelling words))
# A cross build sets this to a server that runs on the building machine.
CATALOG_SERVER ?= $(BUILD)/ondol-server

.PHONY: test-install test-ports objects
.PHONY: docs all run test test-unit test-server test-long test-peers peers bench fuzz coverage lint tidy format clean
all: $(BUILD)/ondol-server $(BUILD)/ondol-cli

$(BUILD)/ondol-server: $(MAIN) $(CORE)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARY_LIBS)

$(BUILD)/ondol-cli: $(CLI)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(shell pkg-config --libs libedit openssl) -lm

$(BUILD)/obj/catalog.o: $(CATALOG_SERVER) src/cli/catalog.h
	@mkdir -p $(@D)
	@$< --help catalog > $(@:.o=.c)
	@$(CC) $(ALL_CFLAGS) -c -o $@ $(@:.o=.c)

$(BUILD)/unit-tests: $(UNIT) $(CORE)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARY_LIBS) -lcmocka

$(BUILD)/ondol-load: $(LOAD)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(shell pkg-config --libs openssl) -lm

$(BUILD)/ondol-dispatch: $(DISPATCH) $(CORE)
	@$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARY_LIBS)

$(BUILD)/ondol-fuzz: $(FUZZ) $(CORE)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -Wl,--wrap=clock_unix_ns -o $@ $^ $(LIBRARY_LIBS)

# Only once, so that `sudo make install` needs no compiler.
$(BUILD)/obj/compiler-checked:
	@tools/check-compiler $(CC)
	@mkdir -p $(@D) && touch $@

$(BUILD)/obj/%.o: %.c | $(BUILD)/obj/compiler-checked
	@mkdir -p $(@D)
	@echo CC $<
	@$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

.SILENT: $(BUILD)/ondol-server $(BUILD)/ondol-cli $(BUILD)/unit-tests $(BUILD)/ondol-load $(BUILD)/ondol-fuzz
-include $(patsubst %.o,%.d,$(CORE) $(CLI) $(UNIT) $(LOAD) $(DISPATCH) $(FUZZ) $(MAIN))

run:
	@tools/install-packages build
	@$(MAKE) all
	@mkdir -p data
	$(BUILD)/ondol-server --dir data $(ARGS)

export ONDOL_SERVER := $(abspath $(BUILD)/ondol-server)
export ONDOL_CLI := $(abspath $(BUILD)/ondol-cli)
export ONDOL_LOAD := $(abspath $(BUILD)/ondol-load)
export ONDOL_REDIS ?= $(abspath build/peers/redis)
export ONDOL_VALKEY ?= $(abspath build/peers/valkey)
export ONDOL_NODE ?= $(abspath build/peers/node)
# More test processes than cores, since many tests wait.
PYTEST = $(PYTHON) -m pytest -n $(shell expr $(JOBS) + 1)

test:
	@tools/install-packages build test
	@$(MAKE) test-unit
	@$(MAKE) test-server

# ARGS=PATTERN runs only the tests whose names match, as in ARGS='table_*'.
test-unit: $(BUILD)/unit-tests
	$< $(if $(ARGS),'$(ARGS)')

test-server: all
	$(PYTEST) $(or $(TESTS),tests/server tests/cli tests/docs)

# One at a time, since some take gigabytes. -rP shows the figures that they print.
test-long: all
	LONG=1 $(PYTHON) -m pytest -m long -rP $(or $(TESTS),tests/server)

test-install:
	@tools/install-packages build deb install
	tests/install/run

# Unoptimised, to be quick. For arm64 the libraries' headers are this machine's, and nothing is linked.
test-ports:
	@tools/install-packages build test ports
	@$(MAKE) MODE=debug CFLAGS=-O0 BUILD=build/clang CC=$(CLANG) test-server TESTS=tests/docs
	@$(MAKE) MODE=debug CFLAGS=-O0 BUILD=build/arm64 CC="$(CLANG) --target=aarch64-linux-gnu" \
	    CPPFLAGS="-idirafter /usr/include/$$(uname -m)-linux-gnu" objects

objects: $(call objects,$(filter-out $(UNUSED_HEAP),$(wildcard src/*.c src/*/*.c)))

peers:
	@tools/install-packages build test peers
	@tools/fetch-peers

test-peers: peers
	@$(MAKE) all $(BUILD)/ondol-load
	$(PYTEST) $(or $(TESTS),tests/peers)

bench:
	@tools/install-packages build test
	@tools/fetch-peers redis valkey $(if $(filter situations,$(SUITE)),node)
	@$(MAKE) all $(BUILD)/ondol-load
	$(PYTHON) -m bench $(if $(SUITE),--suite $(SUITE)) $(ARGS)

docs: all
	$(ONDOL_SERVER) --help commands > docs/commands.md
	$(ONDOL_SERVER) --help settings > docs/settings.md

SECONDS ?= 60

fuzz:
	@tools/install-packages build fuzz
	@$(MAKE) MODE=fuzz CC=$(CLANG) build/fuzz/ondol-fuzz
	tools/fuzz build/fuzz $(SECONDS) $(TARGETS)

LLVM = $(subst clang,llvm-$(1),$(CLANG))
COVERED = -instr-profile build/coverage/all.profdata \
    $(patsubst %,-object build/coverage/%,ondol-server ondol-cli unit-tests) -sources src

coverage:
	@tools/install-packages build fuzz
	@rm -rf build/coverage/profiles
	@$(MAKE) MODE=coverage CC=$(CLANG) test
	@$(MAKE) MODE=coverage CC=$(CLANG) test-peers
	$(call LLVM,profdata) merge -o build/coverage/all.profdata build/coverage/profiles
	$(call LLVM,cov) show -format html -output-dir build/coverage/html $(COVERED)
	$(call LLVM,cov) report -show-region-summary=0 -show-branch-summary=0 $(COVERED)

C_FILES = $(shell find src tests bench -name node_modules -prune -o -name '*.[ch]' -print)
FILES ?= $(filter %.c,$(C_FILES))

lint:
	@tools/install-packages build test lint
	$(CLANG_FORMAT) --dry-run --Werror $(C_FILES)
	tools/check-layers
	$(PYTHON) -m flake8
	$(PYTHON) -m mypy --strict bench $(wildcard tools/*.py)
	@$(MAKE) tidy

tidy:
	@echo $(FILES) | xargs -n 4 -P $(JOBS) sh -c \
	    '$(CLANG_TIDY) --quiet "$$@" -- $(LANGUAGE) $(LIBRARY_CFLAGS) -fno-caret-diagnostics' tidy

format:
	@$(CLANG_FORMAT) -i $(C_FILES)

include packaging/install.mk

clean:
	rm -rf build

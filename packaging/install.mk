# The targets install, uninstall and deb, for the Makefile one folder up.

PREFIX ?= /usr/local
SYSCONFDIR ?= $(if $(filter /usr,$(PREFIX)),,$(PREFIX))/etc
BINDIR = $(PREFIX)/bin
MANDIR = $(PREFIX)/share/man/man1
DOCDIR = $(PREFIX)/share/doc/ondol
UNITDIR = $(PREFIX)/lib/systemd/system
CONFIGDIR = $(SYSCONFDIR)/ondol

INSTALLED_PROGRAMS := ondol-server ondol-cli
INSTALLED_CONFIG = $(DESTDIR)$(CONFIGDIR)/ondol.conf
FILL_IN = sed $(foreach name,BINDIR CONFIGDIR DOCDIR,-e 's|@$(name)@|$($(name))|g')
install_filled_in = $(FILL_IN) packaging/$(1) | install -D -m 644 /dev/stdin "$(DESTDIR)$(2)/$(1)"

.PHONY: install uninstall deb

# The settings may come to hold passwords, so their folder is closed to other users.
install: all
	install -D -t "$(DESTDIR)$(BINDIR)" $(addprefix $(BUILD)/,$(INSTALLED_PROGRAMS))
	install -D -m 644 -t "$(DESTDIR)$(DOCDIR)" README.md CHANGELOG.md CONTRIBUTING.md LICENSE
	install -D -m 644 -t "$(DESTDIR)$(DOCDIR)/docs" docs/*
	@$(call install_filled_in,ondol-server.1,$(MANDIR))
	@$(call install_filled_in,ondol-cli.1,$(MANDIR))
	@$(call install_filled_in,ondol.service,$(UNITDIR))
	@test -d "$(DESTDIR)$(CONFIGDIR)" || install -d -m 750 "$(DESTDIR)$(CONFIGDIR)"
	@test -e "$(INSTALLED_CONFIG)" || $(call install_filled_in,ondol.conf,$(CONFIGDIR))

# Leaves the data, and settings that have been changed.
uninstall:
	rm -f $(foreach name,$(INSTALLED_PROGRAMS),"$(DESTDIR)$(BINDIR)/$(name)" "$(DESTDIR)$(MANDIR)/$(name).1")
	rm -f "$(DESTDIR)$(UNITDIR)/ondol.service"
	rm -rf "$(DESTDIR)$(DOCDIR)"
	@if $(FILL_IN) packaging/ondol.conf | cmp -s - "$(INSTALLED_CONFIG)"; then rm "$(INSTALLED_CONFIG)"; fi
	@test ! -d "$(DESTDIR)$(CONFIGDIR)" || rmdir --ignore-fail-on-non-empty "$(DESTDIR)$(CONFIGDIR)"

deb:
	@tools/install-packages build deb
	@rm -rf $(BUILD)/deb
	@$(MAKE) --silent install DESTDIR=$(BUILD)/deb/debian/ondol PREFIX=/usr SYSCONFDIR=/etc
	@packaging/make-deb $(BUILD)

# `make install` and `make uninstall`. `make install-pstack` adds the name pstack, which is left out by default because
# another program may have it.

BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/vstack
BASHDIR ?= $(DATADIR)/bash-completion/completions
FISHDIR ?= $(DATADIR)/fish/vendor_completions.d
ZSHDIR ?= $(DATADIR)/zsh/site-functions

EXAMPLE_SCRIPTS = $(filter-out $(wildcard examples/*.*),$(wildcard examples/*))

# Calls $(1) with a mode, files, a folder and, if it changes, the name that the one file gets there.
define each_installed
$(call $(1),755,$(PROGRAM),$(BINDIR),vstack)
$(call $(1),644,$(wildcard man/*.1),$(MANDIR)/man1)
$(call $(1),644,$(wildcard man/*.5),$(MANDIR)/man5)
$(call $(1),644,completions/vstack.bash,$(BASHDIR),vstack)
$(call $(1),644,completions/vstack.fish,$(FISHDIR))
$(call $(1),644,completions/vstack.zsh,$(ZSHDIR),_vstack)
$(call $(1),644,$(wildcard schema/*.json),$(DATADIR)/vstack/schema)
$(call $(1),644,$(wildcard README.md),$(DOCDIR))
$(call $(1),644,$(wildcard docs/*.md docs/*.png),$(DOCDIR)/docs)
$(call $(1),644,$(wildcard examples/*.*),$(DOCDIR)/examples)
$(call $(1),755,$(EXAMPLE_SCRIPTS),$(DOCDIR)/examples)
endef
put = $(if $(2),install -D -m $(1) $(2) $(if $(4),'$(DESTDIR)$(3)/$(4)',-t '$(DESTDIR)$(3)'))
remove = rm -f $(foreach name,$(or $(4),$(notdir $(2))),'$(DESTDIR)$(3)/$(name)')

# Each takes the name that a link leads to, and the link. A pstack that is not ours is neither replaced nor removed.
is_link = [ "$$(readlink '$(DESTDIR)$(2)')" = $(1) ]
put_link = mkdir -p '$(DESTDIR)$(dir $(2))' && { $(is_link) || ln -s $(1) '$(DESTDIR)$(2)'; }
remove_link = ! $(is_link) || rm '$(DESTDIR)$(2)'
define each_pstack_link
$(call $(1),vstack,$(BINDIR)/pstack)
$(call $(1),vstack.1,$(MANDIR)/man1/pstack.1)
endef

.PHONY: install install-pstack uninstall
install: $(PROGRAM)
	$(call each_installed,put)

install-pstack:
	$(call each_pstack_link,put_link)

uninstall:
	$(call each_installed,remove)
	$(call each_pstack_link,remove_link)
	for folder in '$(DESTDIR)$(DOCDIR)' '$(DESTDIR)$(DATADIR)/vstack'; do \
		[ ! -d "$$folder" ] || find "$$folder" -type d -empty -delete; \
	done

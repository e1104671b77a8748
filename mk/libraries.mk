# Before anything is compiled, says which package to install for each thing that is missing.

$(OBJECTS) $(BUILD)/vstack.o: | $(BUILD)/libraries-found

$(BUILD)/libraries-found:
	@PKG_CONFIG='$(PKG_CONFIG)' CLANG='$(CLANG)' ITERATOR='$(ITERATOR)' scripts/check-libraries $(CC) $(CPPFLAGS)
	@mkdir -p $(@D) && touch $@

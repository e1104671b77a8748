# The assembler embeds the pages' style and scripts, unseen by -MMD and by a link-time optimiser.

$(BUILD)/lib/format/html.o: $(wildcard lib/format/web/*)
$(BUILD)/lib/format/html.o: VS_CFLAGS += -fno-lto

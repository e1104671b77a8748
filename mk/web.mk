# The assembler embeds the pages' style and scripts, unseen by -MMD and by a link-time optimiser.

$(BUILD)/lib/format/html/page.o: $(shell find lib/format/html/web -type f)
$(BUILD)/lib/format/html/page.o: VS_CFLAGS += -fno-lto

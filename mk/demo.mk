# The hung program that scripts/demo dumps.

build/demo/bank: demo/bank.c
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -Og -g -pthread $(WARNINGS) -o $@ $<

.PHONY: picture
picture: vstack build/demo/bank
	scripts/picture docs/dump-page.png

# The hung program that scripts/demo dumps.

build/demo/bank: demo/bank.c
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -Og -g -pthread $(WARNINGS) -o $@ $<

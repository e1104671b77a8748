# Slow checks on other kernels, processors, compilers and libraries. CI runs none of them. TESTS narrows each.

.PHONY: test-vm test-install test-clang test-conda
test-vm:
	@tests/vm/run $(TESTS)

test-install:
	@scripts/check-install $(TESTS)

test-clang test-conda: test-%:
	@scripts/check-toolchain $* $(TESTS)

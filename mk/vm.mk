# Slow checks on other kernels, processors, compilers and libraries. CI runs none of them. TESTS narrows each.

.PHONY: test-vm test-install test-clang test-conda test-glibc-2.28 test-debian-13
test-vm:
	@tests/vm/run $(TESTS)

test-install:
	@scripts/check-install $(TESTS)

test-clang test-conda test-glibc-2.28 test-debian-13: test-%:
	@scripts/check-toolchain $* $(TESTS)

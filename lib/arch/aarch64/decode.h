/* The `decode` member of struct vs_arch for arm64. */
#pragma once

#include "vstack/arch/arch.h"

bool vs_decode_aarch64(const uint8_t *code, size_t size, uint64_t address, struct vs_instruction *instruction);

/* The `decode` member of struct vs_arch for x86. */
#pragma once

#include "vstack/arch/arch.h"

bool vs_decode_x86_64(const uint8_t *code, size_t size, uint64_t address, struct vs_instruction *instruction);
bool vs_decode_i386(const uint8_t *code, size_t size, uint64_t address, struct vs_instruction *instruction);

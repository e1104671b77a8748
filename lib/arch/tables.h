/* The architectures that vstack knows, each defined in the file of its name. */
#pragma once

#include "vstack/arch/arch.h"

extern const struct vs_arch vs_arch_x86_64, vs_arch_i386, vs_arch_aarch64;

bool vs_decode_x86_64(const uint8_t *code, size_t size, uint64_t address, struct vs_instruction *instruction);
bool vs_decode_i386(const uint8_t *code, size_t size, uint64_t address, struct vs_instruction *instruction);
bool vs_decode_aarch64(const uint8_t *code, size_t size, uint64_t address, struct vs_instruction *instruction);

#define VS_BIT(number) (UINT32_C(1) << (number))

/* The architectures that vstack knows, each defined in the file of its name. */
#pragma once

#include "vstack/arch/libc_layout.h"

extern const struct vs_arch vs_arch_x86_64, vs_arch_i386, vs_arch_aarch64;

#define VS_BIT(number) (UINT32_C(1) << (number))

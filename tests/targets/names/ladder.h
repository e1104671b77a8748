#pragma once

/* After a call, keeps it from becoming a jump. */
#define STAY() __asm__ volatile("")

__attribute__((noinline)) void ladder(void);

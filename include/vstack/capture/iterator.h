/* Reading sleeping threads by the hundred, and with all their registers, through a BPF task iterator. */
#pragma once

#include "vstack/capture/capture.h"

struct vs_task_programs;
/* Fails without the privilege, or on a kernel that lacks something. */
struct vs_error *vs_task_programs_load(struct vs_task_programs **loaded);
void vs_task_programs_free(struct vs_task_programs *programs);

/*
 * One pass over the threads of a process, in the kernel's order and a batch at a time:
 *
 *     while ((count = vs_task_pass_next(pass, copies, room))) {
 *         give the wanted copies their `request`, and call vs_read_iterated for each;
 *         vs_task_pass_confirm(pass, copies, count);
 *     }
 *
 * A copy is then ASLEEP, or else NOT_TRIED and to be read in another way. A pass may end early if a thread exits.
 * One thread may take the next batch while another confirms one, but batches are confirmed in their order.
 */
struct vs_task_pass;
/* With a `tid` other than 0, it covers only that thread. The process must have a `space`. */
struct vs_task_pass *vs_task_pass_new(const struct vs_task_programs *programs, const struct vs_live_process *live,
                                      pid_t tid);
void vs_task_pass_free(struct vs_task_pass *pass);
/* Fills in all that the kernel has of the next threads. Returns how many they are, 0 at the end. */
size_t vs_task_pass_next(struct vs_task_pass *pass, struct vs_thread_copy *copies, size_t room);
/* Copies the stack. Several threads may call this at once. */
void vs_read_iterated(struct vs_thread_copy *copy);
/* Leaves only those copies of the batch ASLEEP whose threads have not run since vs_task_pass_next. */
void vs_task_pass_confirm(struct vs_task_pass *pass, struct vs_thread_copy *copies, size_t total);

/*
 * From descriptors to paths. Events are read a moment after they happened, when /proc may show another file under the
 * same number. So a path is trusted only with evidence that the descriptor was not closed in between.
 * AT_FDCWD counts as a descriptor of the working folder.
 */
#pragma once

#include "profiler.h"

#define VS_FILE_UNKNOWN "[unknown]"

/* The path as it is now, kept by the aggregator; NULL if the descriptor is not open. */
const char *vs_descriptor_path_now(struct vs_profiler *profiler, const struct vs_profiled_thread *thread, int fd);
/* Looks at the descriptors that the targets have open, before they can be closed. */
void vs_descriptors_scan(struct vs_profiler *profiler);
void vs_descriptors_inherit(const struct vs_profiled_process *parent, struct vs_profiled_process *child);

/* For samples, the evidence is the same path at a look before and at one after. NULL if it is not open. */
const char *vs_descriptor_path_at(struct vs_profiler *profiler, const struct vs_profiled_thread *thread, int fd,
                                  int64_t time);

/* For counts, it is that no call closed the descriptor before the look. All such calls must be told in order. */

/* Holds on to what `fd` means at this point of the records, until vs_descriptor_release. If it is new, `given` is the
 * path that it was opened by, or NULL. That stands in where /proc comes too late. */
struct vs_profiled_descriptor *vs_descriptor_hold(struct vs_profiler *profiler, const struct vs_profiled_thread *thread,
                                                  int fd, const char *given);
/* What is certain by now, or NULL. */
const char *vs_descriptor_known_path(const struct vs_profiled_descriptor *descriptor);
/* Adds `event`, unless it is NULL, to the aggregator with the descriptor's path, as soon as that is certain. */
void vs_descriptor_release(struct vs_profiler *profiler, struct vs_profiled_descriptor *descriptor,
                           const struct vs_event *event);
void vs_descriptors_close(struct vs_profiler *profiler, struct vs_profiled_process *process, int first, int last,
                          int64_t time);
/* All closings before `horizon` have been told. */
void vs_descriptors_settle(struct vs_profiler *profiler, int64_t horizon);

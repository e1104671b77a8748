/* The parts of a fleet's text, which its page uses too. IDs and waits are always shown as they are in one dump. */
#pragma once

#include "format/text/dump.h"
#include "vstack/analyze/fleet.h"

enum {
    VS_FEW_HOSTS = 6, /* named in a list that is one of many */
    VS_MANY_HOSTS = 64
};

struct vs_fleet_terminal {
    struct vs_dump_terminal *dump; /* its terminal takes all the text; vs_text_turn_to sets the rest */
    struct vs_terminal *terminal;
    struct vs_fleet_analysis *analysis;
    struct vs_thread_index *thread_indexes; /* of each dump, once it was turned to */
};

/* hosts.c */
struct vs_fleet_terminal vs_fleet_terminal_on(struct vs_dump_terminal *dump, const struct vs_fleet *fleet);
void vs_fleet_terminal_free(struct vs_fleet_terminal *fleet);
/* Makes `dump` that of this number. */
void vs_text_turn_to(struct vs_fleet_terminal *fleet, size_t number);
const char *vs_host_label(const struct vs_fleet_terminal *fleet, size_t number);
/* "host", or "dump" if the names do not show that each is of another host. */
const char *vs_host_noun(const struct vs_fleet_terminal *fleet);
/* How many of them a list names that has room for `most` short names. */
size_t vs_hosts_that_fit(const struct vs_fleet_terminal *fleet, const vs_dump_numbers *dumps, size_t most);
/* These add to the paragraph or the cell. "elm, fir and 3 more", "all" or "all but oak"; -v names every one. */
void vs_text_hosts(struct vs_fleet_terminal *fleet, const vs_dump_numbers *dumps, size_t most);
/* "3 of 12 hosts" or "all 12 hosts" */
void vs_text_share(struct vs_fleet_terminal *fleet, const vs_dump_numbers *dumps);
/* "3 of 12 hosts: elm, fir, yew", "elm (1 of 12 hosts)" or "all 12 hosts" */
void vs_text_spread(struct vs_fleet_terminal *fleet, const vs_dump_numbers *dumps, size_t most);
/* A table of all dumps. */
void vs_text_host_table(struct vs_fleet_terminal *fleet);
void vs_text_fleet_stamp(struct vs_fleet_terminal *fleet);

/* census.c */
void vs_text_fleet_title(struct vs_fleet_terminal *fleet);
/* What became of the hosts, with a line for each outcome. */
void vs_text_fleet_census(struct vs_fleet_terminal *fleet);

/* verdict.c */
void vs_text_fleet_findings(struct vs_fleet_terminal *fleet);
void vs_text_fleet_episodes(struct vs_fleet_terminal *fleet);
/* What the findings do not cover. */
void vs_text_fleet_gaps(struct vs_fleet_terminal *fleet);

/* oddities.c */
void vs_text_oddities(struct vs_fleet_terminal *fleet);

/* stacks.c */
/* "thread" or "goroutine" */
const char *vs_fleet_stack_noun(const struct vs_fleet_stack *stack);
/* The kind of its wait, else its state. */
const char *vs_fleet_stack_doing(const struct vs_fleet_stack *stack);
/* Adds "60 threads on 3 of 12 hosts: elm, fir, yew. As on elm:" to the paragraph. */
void vs_text_stack_spread(struct vs_fleet_terminal *fleet, const struct vs_fleet_stack *stack);
void vs_text_fleet_stacks(struct vs_fleet_terminal *fleet, const struct vs_view *view);

/* The program that copies pieces of a stack, and the map that it copies them to. */
#include "stack_pieces.h"

#include "capture/stack_copy.h"
#include "program.h"

#include <stddef.h>
#include <string.h>
#include <sys/utsname.h>

enum {
    /* The copy is made with interrupts off, so pieces do not grow as those of a sleeper do. */
    PIECE_SIZE = 256 << 10,
    /* The next sample may be of a deeper call, and so end lower than the last. */
    SLACK_BELOW = 32 << 10,
    KEY_AT = -4
};

/* The map's only value. */
struct copied {
    int32_t has_run;
    int32_t errors[VS_STACK_PIECES - 1];
    uint8_t pieces[][PIECE_SIZE];
};

static size_t size_for(unsigned count)
{
    return sizeof(struct copied) + (size_t)count * PIECE_SIZE;
}

/* The map's value must be in r6. */
static void emit_copy(struct vs_bpf_program *program, const struct vs_stack_piece *piece, unsigned index)
{
    vs_bpf_copy(program, BPF_REG_1, BPF_REG_6);
    vs_bpf_emit(program, BPF_ALU64 | BPF_ADD, BPF_REG_1, 0, 0, (int32_t)size_for(index));
    vs_bpf_number(program, BPF_REG_2, (uint32_t)piece->size);
    vs_bpf_emit(program, BPF_LD | BPF_DW, BPF_REG_3, 0, 0, (int32_t)piece->start);
    vs_bpf_emit(program, 0, 0, 0, 0, (int32_t)(piece->start >> 32));
    vs_bpf_call(program, VS_BPF_READ_USER);
    size_t error_at = offsetof(struct copied, errors) + index * sizeof(int32_t);
    vs_bpf_emit(program, BPF_STX | BPF_MEM | BPF_W, BPF_REG_6, BPF_REG_0, (int16_t)error_at, 0);
}

/* It lets only one tick through, so that the pieces are those of the only sample. */
static int load_program(const struct vs_bpf_pieces *pieces)
{
    struct vs_bpf_program program = {0};
    vs_bpf_emit(&program, BPF_ST | BPF_MEM | BPF_W, BPF_REG_10, 0, KEY_AT, 0);
    vs_bpf_map(&program, BPF_REG_1, pieces->map);
    vs_bpf_stack_address(&program, BPF_REG_2, KEY_AT);
    vs_bpf_call(&program, BPF_FUNC_map_lookup_elem);
    vs_bpf_exit_unless(&program, BPF_JNE, BPF_REG_0, 0, 0);
    vs_bpf_copy(&program, BPF_REG_6, BPF_REG_0);
    vs_bpf_field(&program, BPF_W, BPF_REG_0, offsetof(struct copied, has_run));
    vs_bpf_exit_unless(&program, BPF_JEQ, BPF_REG_0, 0, 0);
    vs_bpf_emit(&program, BPF_ST | BPF_MEM | BPF_W, BPF_REG_6, 0, offsetof(struct copied, has_run), 1);
    for (unsigned i = 0; i < pieces->stack.count; i++)
        emit_copy(&program, &pieces->stack.pieces[i], i);
    vs_bpf_exit(&program, VS_BPF_KEEP_RECORD);
    return vs_bpf_load(&program, BPF_PROG_TYPE_PERF_EVENT, 0);
}

/* Before Linux 6.5 the copy may take a spinlock, which on a real-time kernel sleeps, as no interrupt may. */
static bool may_copy_in_interrupt(void)
{
    struct utsname system;
    return uname(&system) == 0 && (!strstr(system.version, "PREEMPT_RT") || strverscmp(system.release, "6.5") >= 0);
}

struct vs_bpf_pieces vs_bpf_pieces_open(const struct vs_thread_copy *copy)
{
    const struct vs_stack_request *request = copy->request;
    struct vs_bpf_pieces pieces = {.map = -1, .program = -1};
    if (request->in_samples && request->count && may_copy_in_interrupt())
        pieces.map = vs_bpf_buffer_new(size_for(request->count));
    /* This finds the pieces' bounds, and brings in their pages, which the program cannot do. */
    for (unsigned i = 0; pieces.map >= 0 && i < request->count; i++)
        vs_stack_piece_take(copy->live->space, &pieces.stack, request->further[i], SLACK_BELOW, PIECE_SIZE);
    if (pieces.stack.count)
        pieces.program = load_program(&pieces);
    return pieces;
}

void vs_bpf_pieces_take(struct vs_bpf_pieces *pieces, struct vs_stack_copy *stack)
{
    if (pieces->program < 0)
        return;
    /* The map may have room for more pieces than were found. */
    VS_AUTOFREE struct copied *copied = vs_realloc(NULL, size_for(VS_COUNT(copied->errors)), 1);
    if (vs_bpf_buffer_read(pieces->map, copied) < 0 || !copied->has_run)
        return;
    for (unsigned i = 0; i < pieces->stack.count; i++) {
        struct vs_stack_piece *piece = &pieces->stack.pieces[i];
        if (copied->errors[i])
            continue;
        memcpy(piece->bytes, copied->pieces[i], piece->size);
        stack->pieces[stack->count++] = *piece;
        piece->bytes = NULL;
    }
}

void vs_bpf_pieces_close(struct vs_bpf_pieces *pieces)
{
    vs_close_at(&pieces->program);
    vs_close_at(&pieces->map);
    vs_stack_copy_free(&pieces->stack);
}

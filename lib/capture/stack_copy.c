/* Copying a thread's stack in pieces, and reading from the copy. */
#include "stack_copy.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    GROWTH_BITS = 2,
    /* A walk misses one word of a frame, and then needs the saved registers or the signal context below it. */
    SLACK_BELOW = 2048
};

bool vs_stack_request_add(struct vs_stack_request *request, uint64_t address)
{
    if (request->count == VS_COUNT(request->further))
        return false;
    request->further[request->count++] = address;
    return true;
}

size_t vs_stack_request_size(const struct vs_stack_request *request)
{
    size_t size = 0;
    for (unsigned i = 0; i <= request->count; i++)
        size += (size_t)VS_FIRST_PIECE_SIZE << i * GROWTH_BITS;
    return size;
}

/* Never past the stack's own mapping: the next one may be a file on a hung mount. */
void vs_stack_piece_take(struct vs_address_space *space, struct vs_stack_copy *stack, uint64_t address, size_t below,
                         size_t most)
{
    const struct vs_mapping *mapping = vs_space_mapping(space, address);
    if (!mapping || !mapping->readable) /* after an overflow, the pointer is already in the guard below the stack */
        mapping = vs_space_mapping(space, address + SLACK_BELOW);
    if (!mapping || !mapping->readable)
        return;
    uint64_t start = VS_MAX(address - VS_MIN(address, below), mapping->start);
    uint8_t *bytes = vs_realloc(NULL, VS_MIN(most, mapping->end - start), 1);
    struct vs_memory memory = vs_space_memory(space);
    size_t size = memory.read(memory.context, start, bytes, VS_MIN(most, mapping->end - start));
    /* A guard made with MADV_GUARD_INSTALL, as by glibc from 2.42 on, is part of the mapping. Only a read shows it. */
    uint64_t past_guard = (address + SLACK_BELOW) & -(uint64_t)getpagesize();
    if (start + size <= VS_MAX(address, start) && past_guard > start && past_guard < mapping->end) {
        start = past_guard;
        size = memory.read(memory.context, start, bytes, VS_MIN(most, mapping->end - start));
    }
    if (size)
        stack->pieces[stack->count++] = (struct vs_stack_piece){start, size, bytes};
    else
        free(bytes);
}

void vs_stack_copy_free(struct vs_stack_copy *stack)
{
    while (stack->count)
        free(stack->pieces[--stack->count].bytes);
}

void vs_stack_copy_take(struct vs_thread_copy *copy)
{
    const struct vs_live_process *live = copy->live;
    vs_stack_copy_free(&copy->stack);
    if (!live->space)
        return;
    size_t most = VS_FIRST_PIECE_SIZE;
    vs_stack_piece_take(live->space, &copy->stack, copy->regs.value[live->arch->sp], live->arch->red_zone, most);
    for (unsigned i = 0; i < copy->request->count; i++)
        vs_stack_piece_take(live->space, &copy->stack, copy->request->further[i], SLACK_BELOW, most <<= GROWTH_BITS);
}

void vs_stack_touch(struct vs_address_space *space, uint64_t sp, size_t size)
{
    /* Shared memory and files have no page of zeros: a read would allocate, or start I/O. */
    const struct vs_mapping *mapping = vs_space_mapping(space, sp);
    if (!mapping || mapping->inode)
        return;
    struct vs_stack_copy stack = {0};
    vs_stack_piece_take(space, &stack, sp, 0, size);
    vs_stack_copy_free(&stack);
}

void vs_memory_pieces_free(vs_memory_pieces *pieces)
{
    VS_EACH (piece, pieces)
        free(piece->bytes);
    free(pieces->items);
    *pieces = (vs_memory_pieces){0};
}

size_t vs_pieces_read(const struct vs_stack_piece *pieces, size_t count, uint64_t address, void *buffer, size_t size)
{
    /* Nearly every read is of a word in the first piece. */
    if (size == sizeof(uint64_t) && count && pieces->size >= size && address - pieces->start <= pieces->size - size) {
        memcpy(buffer, pieces->bytes + (address - pieces->start), sizeof(uint64_t));
        return size;
    }
    size_t longest = 0;
    for (size_t i = 0; i < count; i++) {
        const struct vs_stack_piece *piece = &pieces[i];
        uint64_t into = address - piece->start;
        size_t length = into < piece->size ? VS_MIN(size, piece->size - into) : 0;
        if (length > longest)
            memcpy(buffer, piece->bytes + into, longest = length);
    }
    return longest;
}

static size_t read_copy(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct vs_stack_copy *stack = context;
    return vs_pieces_read(stack->pieces, stack->count, address, buffer, size);
}

struct vs_memory vs_stack_copy_memory(struct vs_stack_copy *stack)
{
    return (struct vs_memory){read_copy, stack};
}

void vs_thread_copy_free(struct vs_thread_copy *copy)
{
    vs_stack_copy_free(&copy->stack);
    vs_memory_pieces_free(&copy->data);
    free(copy->runtime_frames.items);
    copy->runtime_frames = (vs_runtime_frames){0};
    free(copy->kernel_stack);
    copy->kernel_stack = NULL;
}

/* Parsing cores of every architecture, whole and damaged. */
#include "../synthetic.h"
#include "../unit.h"
#include "../walked.h"

#include <signal.h>

static struct vs_core *parse(const struct synthetic *made, size_t size)
{
    struct vs_core *core;
    assert_null(vs_core_parse((struct vs_bytes){made->bytes, size}, &core));
    return core;
}

static void assert_refused(const struct synthetic *made, size_t size, const char *cause)
{
    struct vs_core *core;
    struct vs_error *error = vs_core_parse((struct vs_bytes){made->bytes, size}, &core);
    assert_non_null(error);
    if (!strstr(error->message, cause))
        fail_msg("'%s' is not in '%s'", cause, error->message);
    vs_error_free(error);
}

TEST(notes_give_the_process_and_its_call)
{
    VS_EACH (machine, &all_machines) {
        struct synthetic made;
        synthesize(&made, machine);
        struct vs_core *core = parse(&made, CORE_SIZE);
        assert_ptr_equal(core->arch, made.arch);
        assert_int_equal(core->pid, SYNTHETIC_PID);
        assert_string_equal(core->name, "made-up");
        assert_string_equal(core->arguments.items[0], "made-up -x");
        assert_int_equal(core->fatal_signal, SIGSEGV);
        assert_string_equal(core->signal.code->name, "SEGV_MAPERR");
        assert_int_equal(core->signal.address, FAULT_ADDRESS);
        assert_int_equal(core->entry, BASE + START);
        assert_int_equal(core->whole_size, CORE_SIZE);
        assert_int_equal(core->threads.items[0].tid, SYNTHETIC_PID);
        assert_int_equal(core->threads.items[0].call, vs_syscall_number(made.arch, "futex"));
        assert_int_equal(core->mappings.count, 2);
        assert_string_equal(core->mappings.items[0].path, "/no/such/program");
        assert_true(core->mappings.items[0].executable && !core->mappings.items[1].executable);
        assert_true(walk_core(core, UINT32_MAX).in_call);
    }
}

TEST(a_thread_whose_call_has_returned_is_in_none)
{
    VS_EACH (machine, &all_machines) {
        struct synthetic made;
        synthesize(&made, machine);
        struct vs_core *core = parse(&made, CORE_SIZE);
        core->threads.items[0].result = 0;
        core->threads.items[0].regs.pc = BASE + machine->pcs[1];
        assert_false(walk_core(core, UINT32_MAX).in_call);
    }
}

TEST(the_signal_of_a_stop_is_not_fatal)
{
    struct synthetic made;
    synthesize(&made, machines);
    made.bytes[NOTES_AT + 20 + 12] = SIGSTOP;
    struct vs_core *core = parse(&made, CORE_SIZE);
    assert_int_equal(core->fatal_signal, 0);
    vs_core_free(core);
}

TEST(wherever_a_core_is_cut_it_says_so_and_invents_nothing)
{
    VS_EACH (machine, &all_machines) {
        struct synthetic made;
        synthesize(&made, machine);
        for (size_t size = 0; size < CORE_SIZE; size += 7) {
            VS_AUTOFREE uint8_t *exact = memcpy(vs_calloc(size + 1, 1), made.bytes, size);
            struct vs_core *core;
            struct vs_error *error = vs_core_parse((struct vs_bytes){exact, size}, &core);
            if (error) {
                assert_non_null(strstr(error->message, "cut off"));
                vs_error_free(error);
                continue;
            }
            assert_int_equal(core->whole_size, CORE_SIZE);
            struct walked walked = walk_core(core, UINT32_MAX);
            assert_in_range(walked.count, walked.end == VS_END_OUTERMOST ? 3 : 1, 3);
            for (size_t i = 0; i < walked.count; i++)
                assert_int_equal(walked.frames[i].pc, BASE + machine->pcs[i]);
        }
    }
}

TEST(what_is_no_usable_core_is_refused_with_its_cause)
{
    static const struct {
        size_t at;
        uint8_t byte;
        const char *cause;
    } damages[] = {
        {EI_DATA, ELFDATA2MSB, "big-endian"},
        {offsetof(Elf64_Ehdr, e_type), ET_DYN, "a program or a library"},
        {offsetof(Elf64_Ehdr, e_type), ET_REL, "not a core"},
        {offsetof(Elf64_Ehdr, e_machine), EM_RISCV, "machine 243"},
        {offsetof(Elf64_Ehdr, e_phnum) + 1, 0x7f, "table of segments"},
        {NOTES_AT + offsetof(Elf32_Nhdr, n_descsz) + 3, 0xff, "no thread"},
    };
    for (size_t i = 0; i < VS_COUNT(damages); i++) {
        struct synthetic made;
        synthesize(&made, machines);
        made.bytes[damages[i].at] = damages[i].byte;
        assert_refused(&made, CORE_SIZE, damages[i].cause);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(notes_give_the_process_and_its_call),
        cmocka_unit_test(a_thread_whose_call_has_returned_is_in_none),
        cmocka_unit_test(the_signal_of_a_stop_is_not_fatal),
        cmocka_unit_test(wherever_a_core_is_cut_it_says_so_and_invents_nothing),
        cmocka_unit_test(what_is_no_usable_core_is_refused_with_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

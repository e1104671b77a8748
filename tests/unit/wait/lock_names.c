/* Which functions that wait on a condition variable are taken for locks. */
#include "../unit.h"
#include "wait/app_locks/app_locks.h"

TEST(the_names_of_locks)
{
    static const char *const names[] = {
        "TableLock::lock()", "Table::LockShared(int)", "rw_rdlock",         "acquire_lock",
        "db_lock_table",     "RWLock::acquire()",      "Gate<Job>::lock()", "fair_mutex_enter",
    };
    for (size_t i = 0; i < VS_COUNT(names); i++)
        if (!vs_is_name_of_lock_function(names[i]))
            fail_msg("%s is a lock", names[i]);
}

TEST(the_names_of_other_waits)
{
    static const char *const names[] = {
        "JobQueue::pop()",
        "LockFreeQueue::take()",
        "Queue::take(std::unique_lock<std::mutex>&)",
        "Semaphore::acquire()",
        "block_until_ready",
        "next_job_with_lock",
        "unlock_and_sleep",
        "Pool<Lock>::acquire()",
        "dequeue_locked",
        "clock_tick",
        "",
    };
    for (size_t i = 0; i < VS_COUNT(names); i++)
        if (vs_is_name_of_lock_function(names[i]))
            fail_msg("%s is no lock", names[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_names_of_locks),
        cmocka_unit_test(the_names_of_other_waits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Which frames and threads are only the JVM's machinery. */
#include "jvm.h"

static bool is_java(const struct vs_frame *frame)
{
    return frame->location->language == VS_LANGUAGE_JAVA;
}

static bool is_in_libjvm(const struct vs_jvm *jvm, const struct vs_frame *frame)
{
    return jvm->libjvm->start <= frame->pc && frame->pc < jvm->libjvm->end;
}

/* The way from one Java frame to another, or from the start of the thread. The program's native code stays, and so does
 * what the JVM is doing for the innermost Java frame. */
void vs_java_mark_frames(const struct vs_jvm *jvm, struct vs_frames frames)
{
    size_t inner = 0, outer = frames.count;
    while (inner < frames.count && !is_java(&frames.items[inner]))
        inner++;
    while (outer > inner && !is_java(&frames.items[outer - 1]))
        outer--;
    for (size_t i = inner; i < frames.count; i++) {
        struct vs_frame *frame = &frames.items[i];
        frame->internal = !is_java(frame) && (is_in_libjvm(jvm, frame) || vs_jvm_owns_code(jvm, frame->pc));
    }
    /* A thread that the JVM or its launcher started has only the C library outside them. */
    size_t start = outer;
    while (start < frames.count && (frames.items[start].internal ||
                                    vs_same_text(vs_basename(frames.items[start].location->module ?: ""), "libjli.so")))
        start++;
    for (size_t i = outer; i < frames.count; i++)
        frames.items[i].internal |= i < start || frames.count - start <= 2;
}

/* The JDK's threads that wait for references to be cleared. Any other Java frame shows one at work. */
static bool is_idle_library_frame(const struct vs_location *location)
{
    static const char *const idle[] = {"java.lang.ref.",        "jdk.internal.ref.CleanerImpl.run",
                                       "java.lang.Object.wait", "java.lang.Thread.run",
                                       "jdk.internal.misc.",    "java.util.concurrent.locks."};
    for (size_t i = 0; i < VS_COUNT(idle); i++)
        if (vs_starts_with(location->function, idle[i]))
            return true;
    return false;
}

static bool is_service(const struct vs_jvm *jvm, const struct vs_thread *thread)
{
    bool in_jvm = false, in_java = false, on_references = false;
    VS_EACH (frame, &thread->frames) {
        const char *module = frame->location->module;
        in_jvm |= is_in_libjvm(jvm, frame) || (module && vs_same_text(vs_basename(module), "libjli.so"));
        in_java |= is_java(frame);
        for (const struct vs_location *it = frame->location; it && is_java(frame); it = it->inner) {
            if (!is_idle_library_frame(it))
                return false;
            on_references |= vs_starts_with(it->function, "java.lang.ref.");
        }
    }
    /* Only a whole stack shows that there is no Java frame. */
    return thread->complete && (in_java ? on_references : in_jvm);
}

void vs_java_mark_thread(const struct vs_jvm *jvm, struct vs_thread *thread)
{
    static const char *const plain_waits[] = {"Unsafe_Park", "JVM_MonitorWait", "JVM_Sleep", "ObjectMonitor::enter",
                                              NULL};
    if (vs_java_is_held_by_vm(jvm, thread))
        return;
    thread->internal = is_service(jvm, thread);
    if (!vs_java_is_in(jvm, thread, plain_waits))
        return;
    /* The Java frame and the wait say it all. */
    size_t depth = 0;
    while (depth < thread->frames.count && !is_java(&thread->frames.items[depth]))
        depth++;
    for (size_t i = 0; depth < thread->frames.count && i < depth; i++)
        thread->frames.items[i].internal = true;
}

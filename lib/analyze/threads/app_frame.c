/* Which frame says the most about a thread. No finding rests on it, but the fingerprints of a runtime's locks rest on
 * vs_is_library_frame. */
#include "vstack/analyze/groups.h"
#include "vstack/model/profile.h"

#include <string.h>

static const char *const library_modules[] = {
    "libc.so", "libc-2.",  "libc.musl", "libpthread", "librt.", "librt-",  "ld-", "libstdc++",
    "libc++",  "libgcc_s", "libasan",   "libtsan",    "[vdso]", "libffi.", NULL,
};
static const char *const library_files[] = {"/usr/include/", "/rustc/", NULL};

/* In a static program, and where templates are inlined, only the name tells. */
static const char *const library_prefixes[] = {
    "__",     "_IO_",   "pthread_", "futex_",   "lll_",     "sem_wait", "sem_timedwait", "do_futex_wait", "std::",
    "<std::", "core::", "<core::",  "runtime.", "syscall.", "sync.",    "internal/",     "runtime/",      NULL,
};
static const char *const go_packages[] = {
    "net.", "os.", "os/", "io.", "bufio.", "bytes.", "time.", "context.", "crypto/tls.", "net/textproto.", NULL,
};
static const char *const library_functions[] = {
    "syscall", "pause",   "sleep",  "usleep", "nanosleep", "clock_nanosleep", "read",        "write",
    "poll",    "ppoll",   "select", "accept", "accept4",   "epoll_wait",      "epoll_pwait", "waitpid",
    "wait4",   "sigwait", "clone",  "clone3", "_start",    "start_thread",    NULL,
};

/* What stands below main and below each thread's function. */
static const char *const start_functions[] = {
    "_start",
    "__libc_start_main",
    "__libc_start_main_impl",
    "__libc_start_call_main",
    "libc_start_main_stage2",
    "start_thread",
    "thread_start",
    "clone",
    "clone3",
    "__clone",
    "__clone3",
    "execute_native_thread_routine",
    "__rust_try",
    NULL,
};
static const char *const start_wrappers[] = {
    "std::thread::",
    "std::__invoke",
    "std::__1::__thread_",
    "std::__1::__invoke",
    "std::sys",
    "std::panic",
    "core::ops::function::",
    "<alloc::boxed::Box<",
    "<core::panic::",
    "<std::sys",
    "<std::thread::",
    "std::rt::",
    "<fn(",
    "<&dyn core::ops::function::",
    NULL,
};
static const char *const callers_of_lambdas[] = {"std::_Function_handler<", "std::thread::_State_impl<", NULL};

static const char *const jdk_packages[] = {"java.", "jdk.", "sun.", NULL};
static const char *const jdk_modules[] = {"libjvm.so", "libjava.so", "libnio.so", "libnet.so", NULL};
/* All of the JDK's own waits end in these. */
static const char *const jdk_waits[] = {
    "jdk.internal.misc.",
    "sun.misc.",
    "java.lang.Object.",
    "java.util.concurrent.locks.",
    "java.util.concurrent.ForkJoinPool.",
    NULL,
};

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; text && *prefixes; prefixes++)
        if (text[0] == (*prefixes)[0] && vs_starts_with(text, *prefixes))
            return true;
    return false;
}

/* The modules of Python's library that are written in C, or that every wait passes through. */
static bool is_of_python_library(const char *path)
{
    static const char *const files[] = {"threading.py", "queue.py",       "selectors.py",  "socket.py",
                                        "ssl.py",       "synchronize.py", "connection.py", NULL};
    const char *below = path ? strstr(path, "/lib/python3.") : NULL;
    if (!below || strstr(below, "-packages/"))
        return path && vs_starts_with(path, "<frozen ");
    return strstr(below, "/lib-dynload/") || vs_name_index(files, vs_basename(below)) >= 0;
}

static bool is_native_library(const struct vs_location *location)
{
    if (location->language == VS_LANGUAGE_GO && starts_with_any(location->function, go_packages))
        return true;
    return (location->module && starts_with_any(vs_basename(location->module), library_modules)) ||
           starts_with_any(location->file, library_files) || starts_with_any(location->function, library_prefixes) ||
           (location->function && vs_name_index(library_functions, location->function) >= 0);
}

bool vs_is_library_frame(const struct vs_frame *frame)
{
    const struct vs_location *location = frame->location;
    if (location->language == VS_LANGUAGE_JAVA)
        return starts_with_any(location->function, jdk_packages);
    return frame->internal || (vs_location_is_native(location) && is_native_library(location)) ||
           is_of_python_library(location->language ? location->file : location->module);
}

char *vs_stable_function(const struct vs_location *location)
{
    static const char *const generated[] = {"$$Lambda", "$$EnhancerBy", "$$FastClassBy", "$Proxy"};
    const char *name = location->function;
    for (size_t i = 0; name && location->language == VS_LANGUAGE_JAVA && i < VS_COUNT(generated); i++) {
        const char *mark = strstr(name, generated[i]), *method = mark ? strchr(mark, '.') : NULL;
        bool is_nested_class = mark && mark > name && mark[-1] != '.' && mark[1] != '$';
        if (method && !is_nested_class)
            return vs_format("%.*s%s%s", (int)(mark - name), name, generated[i], method);
    }
    return name ? vs_strdup(name) : NULL;
}

static bool is_in_jdk_module(const struct vs_frame *frame)
{
    return frame->location->module && starts_with_any(vs_basename(frame->location->module), jdk_modules);
}

/* What stands in for the program's frame in a thread that runs only a standard library, as one of an idle pool does. */
static const struct vs_frame *first_telling_runtime_frame(const struct vs_thread *thread)
{
    VS_EACH (frame, &thread->frames) {
        const struct vs_location *location = frame->location;
        if (location->language == VS_LANGUAGE_PYTHON ||
            (location->language == VS_LANGUAGE_JAVA && !starts_with_any(location->function, jdk_waits)))
            return frame;
    }
    return NULL;
}

/* These wait for a child, a future or a server. Which one, only their caller tells. */
static bool is_python_client(const struct vs_location *location)
{
    static const char *const files[] = {"subprocess.py", "concurrent/futures/_base.py", "http/client.py",
                                        "urllib/request.py", NULL};
    const char *folder = "/lib/python3.";
    const char *below = location->language && location->file ? strstr(location->file, folder) : NULL;
    const char *slash = below ? strchr(below + strlen(folder), '/') : NULL;
    return slash && vs_name_index(files, slash + 1) >= 0;
}

const struct vs_frame *vs_first_app_frame(const struct vs_thread *thread)
{
    const struct vs_frame *telling = first_telling_runtime_frame(thread);
    VS_EACH (frame, &thread->frames)
        if (!vs_is_library_frame(frame) && !is_python_client(frame->location) &&
            !(telling && is_in_jdk_module(frame)) && !vs_same_text(frame->location->module, VS_INCOMPLETE))
            return frame;
    return telling ?: thread->frames.count ? thread->frames.items : NULL;
}

/* Whether it does nothing but wait for its caller. The higher layers of a standard library say what the wait is for. */
static bool is_part_of_wait(const struct vs_frame *frame)
{
    const struct vs_location *location = frame->location;
    if (location->language == VS_LANGUAGE_JAVA)
        return starts_with_any(location->function, jdk_waits);
    if (location->language == VS_LANGUAGE_GO)
        return starts_with_any(location->function, library_prefixes);
    /* Without debug info, the program's lambda may be hidden in the template that calls it. */
    if (!location->file && starts_with_any(location->function, callers_of_lambdas))
        return false;
    return !location->language && vs_is_library_frame(frame);
}

size_t vs_frames_below_call(const struct vs_frames *frames)
{
    size_t count = 0;
    while (count < frames->count && is_part_of_wait(&frames->items[count]))
        if (frames->items[count++].method == VS_METHOD_SIGNAL)
            return 0;
    if (count == frames->count || frames->items[count].method == VS_METHOD_SIGNAL)
        return 0;
    return count - (count > 0);
}

/* clang reaches the headers of C++ by way of its own folder, and a second toolchain has them elsewhere. */
static bool is_library_source(const char *path)
{
    return starts_with_any(path, library_files) || (path && strstr(path, "/include/c++/"));
}

static bool is_part_of_start(const struct vs_frame *frame)
{
    const struct vs_location *location = frame->location;
    if (frame->method == VS_METHOD_SIGNAL || location->language)
        return false;
    if (!location->function)
        return vs_is_library_frame(frame);
    return vs_name_index(start_functions, location->function) >= 0 ||
           (is_library_source(location->file) && starts_with_any(location->function, start_wrappers));
}

/* rustc writes a `main` of its own, which reaches the program's by way of the runtime. */
static bool is_rust_entry(const struct vs_frames *frames, size_t at)
{
    return at && vs_same_text(frames->items[at].location->function, "main") &&
           vs_starts_with(frames->items[at - 1].location->function ?: "", "std::rt::lang_start");
}

size_t vs_frames_above_start(const struct vs_frames *frames)
{
    size_t count = frames->count;
    /* In a stripped program, _start is known only by what it calls. */
    if (count > 1 && !frames->items[count - 1].location->function &&
        vs_same_text(frames->items[count - 2].location->function, "__libc_start_main"))
        count--;
    while (count && (is_part_of_start(&frames->items[count - 1]) || is_rust_entry(frames, count - 1)))
        count--;
    for (size_t i = count; i > 0; i--)
        if (!is_part_of_wait(&frames->items[i - 1]))
            return count;
    return frames->count;
}

size_t vs_native_depth(const struct vs_frames *frames)
{
    for (size_t i = 1; i < frames->count; i++)
        if (frames->items[i].location->language == VS_LANGUAGE_GO &&
            vs_same_text(frames->items[i].location->function, "runtime.asmcgocall"))
            return i + 1;
    return frames->count;
}

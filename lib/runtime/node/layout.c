/* The layout of one V8, from the constants that it exports for debuggers. */
#include "v8.h"

enum {
    OLDEST = 1103, /* 11.3, of Node.js 20 */
    NEWEST = 1306, /* 13.6, of Node.js 24 */
    REQUIRED = INT32_MIN,
    CODE_DATA_FIRST = 8
};

#define AT(member) offsetof(struct vs_v8_layout, member)
#define NAMED(name) "v8dbg_" name

/* A name ends in a type, which changes from version to version. */
static const struct constant {
    size_t member;
    int otherwise; /* the value in those versions that export none of the names */
    const char *names[3];
} constants[] = {
    {AT(type.shared), REQUIRED, {NAMED("type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE")}},
    {AT(type.script), REQUIRED, {NAMED("type_Script__SCRIPT_TYPE")}},
    {AT(type.scope_info), REQUIRED, {NAMED("type_ScopeInfo__SCOPE_INFO_TYPE")}},
    {AT(type.bytecode), REQUIRED, {NAMED("type_BytecodeArray__BYTECODE_ARRAY_TYPE")}},
    {AT(type.code), REQUIRED, {NAMED("type_Code__CODE_TYPE")}},
    {AT(type.instructions), REQUIRED, {NAMED("type_InstructionStream__INSTRUCTION_STREAM_TYPE")}},
    {AT(type.byte_array), REQUIRED, {NAMED("type_ByteArray__BYTE_ARRAY_TYPE")}},
    {AT(type.trusted_byte_array), INT32_MAX, {NAMED("type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE")}},
    {AT(frame_type.builtin_exit), REQUIRED, {NAMED("frametype_BuiltinExitFrame")}},
    {AT(frame_type.callback_exit), INT32_MAX, {NAMED("frametype_ApiCallbackExitFrame")}},
    {AT(function_shared), REQUIRED, {NAMED("class_JSFunction__shared__SharedFunctionInfo")}},
    {AT(shared_name),
     REQUIRED,
     {NAMED("class_SharedFunctionInfo__name_or_scope_info__Object"),
      NAMED("class_SharedFunctionInfo__name_or_scope_info__Tagged_Object_"),
      NAMED("class_SharedFunctionInfo__name_or_scope_info__Tagged_NameOrScopeInfoT_")}},
    {AT(shared_script),
     REQUIRED,
     {NAMED("class_SharedFunctionInfo__script_or_debug_info__HeapObject"),
      NAMED("class_SharedFunctionInfo__script__HeapObject"),
      NAMED("class_SharedFunctionInfo__script__Tagged_HeapObject_")}},
    {AT(scope_first_variable), REQUIRED, {NAMED("scopeinfo_idx_first_vars")}},
    {AT(bytecode_start), REQUIRED, {NAMED("class_BytecodeArray__data__uintptr_t")}},
    {AT(code_data),
     CODE_DATA_FIRST,
     {NAMED("class_Code__deoptimization_data__FixedArray"),
      NAMED("class_Code__deoptimization_data__Tagged_FixedArray_")}},
    {AT(code_flags), 48, {NAMED("class_Code__flags__uint32_t")}},
    {AT(code_size), 56, {NAMED("class_Code__instruction_size__int")}},
    {AT(baseline_kind), REQUIRED, {NAMED("CodeKindBaseline")}},
    {AT(deopt_literals), REQUIRED, {NAMED("DeoptimizationDataLiteralArrayIndex")}},
    {AT(deopt_shared),
     REQUIRED,
     {NAMED("DeoptimizationDataSharedFunctionInfoIndex"), NAMED("DeoptimizationDataSharedFunctionInfoWrapperIndex"),
      NAMED("DeoptimizationDataWrappedSharedFunctionInfoIndex")}},
    {AT(deopt_inlinings), REQUIRED, {NAMED("DeoptimizationDataInliningPositionsIndex")}},
};

static int exported(const struct vs_module *module, const char *name, int otherwise)
{
    uint64_t address = vs_module_export(module, name);
    return address ? (int)vs_bytes_word(vs_module_at(module, address), 0, sizeof(int)) : otherwise;
}

static int value_of(const struct vs_module *module, const struct constant *constant)
{
    int value = constant->otherwise;
    for (size_t i = 0; i < VS_COUNT(constant->names) && constant->names[i]; i++)
        value = exported(module, constant->names[i], value);
    return value;
}

/* A build may hide V8's own symbols. Each line of Node.js releases keeps to one V8. */
static int64_t version_of(const struct vs_module *module, const char *node_version)
{
    static const int by_node[] = {[20] = OLDEST, [21] = 1108, [22] = 1204, [23] = 1209, [24] = NEWEST};
    int64_t major = exported(module, "_ZN2v88internal7Version6major_E", 0);
    if (major)
        return major * 100 + exported(module, "_ZN2v88internal7Version6minor_E", 0);
    uint64_t node;
    return node_version && vs_scan_decimal(&node_version, &node) && node < VS_COUNT(by_node) ? by_node[node] : 0;
}

const char *vs_v8_layout_read(const struct vs_module *module, const char *node_version, struct vs_v8_layout *layout)
{
    int64_t version = version_of(module, node_version);
    if (version < OLDEST || version > NEWEST)
        return "vstack reads Node.js 20 to 24";
    if (exported(module, NAMED("TaggedSize"), 0) != VS_V8_WORD)
        return "its V8 compresses pointers";
    for (const struct constant *it = constants; it < constants + VS_COUNT(constants); it++) {
        int value = value_of(module, it);
        if (value == REQUIRED)
            return "its V8 does not describe its objects";
        *(int *)((char *)layout + it->member) = value;
    }
    /* No constant tells these. The first moved when bytecode went into the trusted space. */
    layout->bytecode_positions = layout->type.trusted_byte_array == INT32_MAX ? 32 : 24;
    layout->safepoint_count = version < 1300 ? 0 : 4;
    return NULL;
}

/* Where one build of HotSpot keeps what is read here, by the tables that it exports for debuggers (VMStructs). */
#pragma once

#include "vstack/base/base.h"

struct vs_vm_entry {
    uint64_t value; /* a field's offset, a static field's address, a type's size or a constant */
    uint8_t width;  /* of a field, in bytes; 0 for whatever this build lacks */
};

/* Fields change their class and name from version to version, so each has a list of names. The first found is taken. */
#define VS_VM_REQUIRED(X) \
    X(release, "Abstract_VM_Version::_s_vm_release") \
    X(call_stub_return, "StubRoutines::_call_stub_return_address") \
    X(interpreter, "AbstractInterpreter::_code") \
    X(stub_buffer, "StubQueue::_stub_buffer") \
    X(stub_limit, "StubQueue::_buffer_limit") \
    X(heap_memory, "CodeHeap::_memory") \
    X(heap_segment_map, "CodeHeap::_segmap") \
    X(heap_segment_bits, "CodeHeap::_log2_segment_size") \
    X(space_start, "VirtualSpace::_low_boundary") \
    X(space_end, "VirtualSpace::_high_boundary") \
    X(block_size, "HeapBlock") \
    X(blob_name, "CodeBlob::_name") \
    X(blob_size, "CodeBlob::_size") \
    X(blob_frame_words, "CodeBlob::_frame_size") \
    X(blob_frame_complete, "CodeBlob::_frame_complete_offset") \
    X(nmethod_method, "nmethod::_method", "CompiledMethod::_method") \
    X(nmethod_id, "nmethod::_compile_id") \
    X(nmethod_original_pc, "nmethod::_orig_pc_offset") \
    X(nmethod_pcs, "nmethod::_scopes_pcs_offset") \
    X(pc_desc_size, "PcDesc") \
    X(pc_desc_pc, "PcDesc::_pc_offset") \
    X(pc_desc_scope, "PcDesc::_scope_decode_offset") \
    X(method_const, "Method::_constMethod") \
    X(const_size, "ConstMethod") \
    X(const_pool, "ConstMethod::_constants") \
    X(const_code_size, "ConstMethod::_code_size") \
    X(const_name, "ConstMethod::_name_index") \
    X(const_flags, "ConstMethod::_flags._flags", "ConstMethod::_flags") \
    X(const_has_lines, "ConstMethodFlags::_misc_has_linenumber_table", "ConstMethod::_has_linenumber_table") \
    X(pool_size, "ConstantPool") \
    X(pool_holder, "ConstantPool::_pool_holder") \
    X(symbol_length, "Symbol::_length") \
    X(symbol_body, "Symbol::_body", "Symbol::_body[0]") \
    X(class_name, "Klass::_name") \
    X(class_super, "Klass::_super") \
    X(class_pool, "InstanceKlass::_constants") \
    X(thread_anchor, "JavaThread::_anchor") \
    X(thread_state, "JavaThread::_thread_state") \
    X(thread_object, "JavaThread::_threadObj") \
    X(thread_os, "JavaThread::_osthread", "Thread::_osthread") \
    X(thread_stack_base, "JavaThread::_stack_base", "Thread::_stack_base") \
    X(thread_stack_size, "JavaThread::_stack_size", "Thread::_stack_size") \
    X(os_thread_id, "OSThread::_thread_id") \
    X(anchor_sp, "JavaFrameAnchor::_last_Java_sp") \
    X(anchor_fp, "JavaFrameAnchor::_last_Java_fp") \
    X(anchor_pc, "JavaFrameAnchor::_last_Java_pc")

#define VS_VM_OPTIONAL(X) \
    X(description, "Abstract_VM_Version::_s_internal_vm_info_string") \
    X(major_version, "JDK_Version::_major") \
    X(current_version, "JDK_Version::_current") \
    X(vm_major_version, "Abstract_VM_Version::_vm_major_version") \
    X(flags, "JVMFlag::flags", "Flag::flags") \
    X(flag_count, "JVMFlag::numFlags", "Flag::numFlags") \
    X(flag_size, "JVMFlag", "Flag") \
    X(flag_name, "JVMFlag::_name", "Flag::_name") \
    X(flag_address, "JVMFlag::_addr", "Flag::_addr") \
    X(only_code_heap, "CodeCache::_heap") \
    X(code_heaps, "CodeCache::_heaps") \
    X(vector_length, "GrowableArrayBase::_len", "GenericGrowableArray::_len") \
    X(vector_items, "GrowableArray<int>::_data") \
    X(blob_code, "CodeBlob::_code_begin") \
    X(blob_code_offset, "CodeBlob::_code_offset") \
    X(blob_data_offset, "CodeBlob::_data_offset") \
    X(blob_mutable_data, "CodeBlob::_mutable_data") \
    X(blob_relocation_size, "CodeBlob::_relocation_size") \
    X(nmethod_immutable_data, "nmethod::_immutable_data") \
    X(nmethod_scopes, "CompiledMethod::_scopes_data_begin") \
    X(nmethod_scopes_offset, "nmethod::_scopes_data_offset") \
    X(nmethod_metadata, "nmethod::_metadata_offset") \
    X(nmethod_dependencies, "nmethod::_dependencies_offset") \
    X(deopt, "CompiledMethod::_deopt_handler_begin") \
    X(deopt_handle, "CompiledMethod::_deopt_mh_handler_begin") \
    X(deopt_offset, "nmethod::_deopt_handler_offset", "nmethod::_deoptimize_offset") \
    X(deopt_handle_offset, "nmethod::_deopt_mh_handler_offset", "nmethod::_deoptimize_mh_offset") \
    X(wrapper_slot, "frame::entry_frame_call_wrapper_offset") \
    X(wrapper_anchor, "JavaCallWrapper::_anchor") \
    X(pool_source_file, "ConstantPool::_source_file_name_index") \
    X(class_source_file, "InstanceKlass::_source_file_name_index") \
    X(class_layout, "Klass::_layout_helper") \
    X(class_child, "Klass::_subklass") \
    X(class_sibling, "Klass::_next_sibling") \
    X(class_state, "InstanceKlass::_init_state") \
    X(class_initialized, "InstanceKlass::fully_initialized") \
    X(class_fields, "InstanceKlass::_fields") \
    X(class_field_count, "InstanceKlass::_java_fields_count") \
    X(class_field_stream, "InstanceKlass::_fieldinfo_stream") \
    X(array_items, "Array<u1>::_data") \
    X(mirror_class_offset, "java_lang_Class::_klass_offset") \
    X(object_class, "oopDesc::_metadata._klass") \
    X(mark_class_shift, "markWord::klass_shift") \
    X(object_base, "CompressedOops::_base", "CompressedOops::_narrow_oop._base", "Universe::_narrow_oop._base") \
    X(object_shift, "CompressedOops::_shift", "CompressedOops::_narrow_oop._shift", "Universe::_narrow_oop._shift") \
    X(class_base, "CompressedKlassPointers::_base", "CompressedKlassPointers::_narrow_klass._base", \
      "Universe::_narrow_klass._base") \
    X(class_shift, "CompressedKlassPointers::_shift", "CompressedKlassPointers::_narrow_klass._shift", \
      "Universe::_narrow_klass._shift") \
    X(collected_heap, "Universe::_collectedHeap") \
    X(collecting, "CollectedHeap::_is_stw_gc_active", "CollectedHeap::_is_gc_active") \
    X(z_globals, "ZGlobalsForVMStructs::_instance_p") \
    X(z_bad_colors, "ZGlobalsForVMStructs::_ZPointerLoadBadMask") \
    X(old_z_globals, "XGlobalsForVMStructs::_instance_p", "ZGlobalsForVMStructs::_instance_p") \
    X(old_z_bad_colors, "XGlobalsForVMStructs::_XAddressBadMask", "ZGlobalsForVMStructs::_ZAddressBadMask") \
    X(first_thread, "Threads::_thread_list") \
    X(thread_next, "JavaThread::_next") \
    X(thread_list, "ThreadsSMRSupport::_java_thread_list") \
    X(list_length, "ThreadsList::_length") \
    X(list_items, "ThreadsList::_threads") \
    X(handle_slot, "OopHandle::_obj") \
    X(thread_mounted, "JavaThread::_vthread") \
    X(thread_entering, "JavaThread::_current_pending_monitor", "Thread::_current_pending_monitor") \
    X(thread_waiting, "JavaThread::_current_waiting_monitor", "Thread::_current_waiting_monitor") \
    X(thread_owner_id, "JavaThread::_monitor_owner_id", "JavaThread::_lock_id") \
    X(thread_lock_stack, "JavaThread::_lock_stack") \
    X(lock_stack_top, "LockStack::_top") \
    X(lock_stack_items, "LockStack::_base[0]") \
    X(monitor_object, "ObjectMonitor::_object") \
    X(monitor_owner, "ObjectMonitor::_owner") \
    X(monitor_stack_locker, "ObjectMonitor::_stack_locker") \
    X(state_in_vm, "_thread_in_vm") \
    X(state_in_java, "_thread_in_Java")

struct vs_vm_layout {
#define VS_VM_MEMBER(member, ...) struct vs_vm_entry member;
    VS_VM_REQUIRED(VS_VM_MEMBER)
    VS_VM_OPTIONAL(VS_VM_MEMBER)
#undef VS_VM_MEMBER
};

enum vs_vm_table {
    VS_VM_TYPES,
    VS_VM_FIELDS,
    VS_VM_INTS,
    VS_VM_LONGS,
    VS_VM_TABLES
};
/* The exported variables that point at the tables. */
extern const char *const vs_vm_table_symbols[VS_VM_TABLES];

/* The tables are filled in as libjvm is loaded, so they come from `memory`, and only their names from `file`.
 * Returns the name of a required entry that is missing, or NULL. */
const char *vs_vm_layout_read(struct vs_vm_layout *layout, const struct vs_memory *memory, const struct vs_memory *file,
                              const uint64_t symbols[VS_VM_TABLES]);
/* A C string, cut to fit; "" if it cannot be read. */
const char *vs_vm_string(const struct vs_memory *memory, uint64_t address, char *buffer, size_t size);

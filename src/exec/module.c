// Loads a module's variables into device memory. These are the exec_module functions of exec.h. A
// variable gets its buffer when something first needs its address.
#include "exec/module.h"

#include "exec/code.h"

ExecModule *exec_module_load(PtxModule *ptx, Memory *memory)
{
    ExecModule *module = ARENA_NEW(ptx->arena, ExecModule);
    *module = (ExecModule){ptx, memory};
    return module;
}

void exec_module_unload(ExecModule *module)
{
    ARRAY_EACH (buffer, &module->owned)
        memory_release(module->memory, *buffer);
    *module = (ExecModule){module->ptx, module->memory};
}

void exec_module_bind(ExecModule *module, const PtxVariable *variable, Buffer *buffer)
{
    *map_slot(module->ptx->arena, &module->buffers, &variable, sizeof variable) = buffer;
}

static Buffer *allocate(ExecModule *module, const PtxVariable *variable, Error *error)
{
    Buffer *buffer = map_find(&module->buffers, &variable, sizeof variable);
    if (buffer)
        return buffer;
    if (variable->is_extern || (variable->space != PTX_GLOBAL && variable->space != PTX_CONST)) {
        error_set(error, "the variable `%s` is not defined in device memory", variable->name);
        return NULL;
    }
    BufferKind kind = variable->space == PTX_CONST ? BUFFER_CONSTANT : BUFFER_VARIABLE;
    buffer = memory_allocate(module->memory, variable->size,
                             variable->is_managed ? BUFFER_MANAGED : kind);
    if (!buffer) {
        error_set(error, "there is no room for the variable `%s`", variable->name);
        return NULL;
    }
    buffer->name = variable->name;
    if (variable->initial.count)
        memcpy(buffer->bytes, variable->initial.items, variable->initial.count);
    exec_module_bind(module, variable, buffer);
    ARRAY_PUSH(module->ptx->arena, &module->owned, buffer);
    return buffer;
}

typedef ARRAY(const PtxVariable *) Variables;

// Writes the addresses that a variable's initialiser names. Variables that this allocates are added
// to `pending`, since they may name others.
static bool link_addresses(ExecModule *module, const PtxVariable *variable, Arena *scratch,
                           Variables *pending, Error *error)
{
    Buffer *buffer = map_find(&module->buffers, &variable, sizeof variable);
    ARRAY_EACH (initial, &variable->initial_addresses) {
        const PtxFunction *function = ptx_function(module->ptx, variable->source, initial->symbol);
        const PtxVariable *named = ptx_variable(module->ptx, variable->source, initial->symbol);
        uint64_t address = function ? FUNCTION_BASE + function->index : 0;
        if (!function && !named)
            return error_set(error, "`%s` holds the address of `%s`, which is not defined",
                             variable->name, initial->symbol);
        if (named) {
            if (!map_find(&module->buffers, &named, sizeof named))
                ARRAY_PUSH(scratch, pending, named);
            const Buffer *target = allocate(module, named, error);
            if (!target)
                return false;
            address = target->address;
        }
        address = (address + (uint64_t)initial->addend) >> 8 * initial->first_byte;
        memcpy(buffer->bytes + initial->offset, &address, initial->size);
    }
    return true;
}

Buffer *exec_module_variable(ExecModule *module, const PtxVariable *variable, Error *error)
{
    Buffer *buffer = map_find(&module->buffers, &variable, sizeof variable);
    if (buffer || !(buffer = allocate(module, variable, error)))
        return buffer;
    Arena scratch = {0};
    Variables pending = {0};
    bool linked = link_addresses(module, variable, &scratch, &pending, error);
    while (linked && pending.count)
        linked = link_addresses(module, pending.items[--pending.count], &scratch, &pending, error);
    arena_free(&scratch);
    return linked ? buffer : NULL;
}

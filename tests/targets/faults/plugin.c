/* A library whose frames stand in the middle of one of the patient's stacks. */

__attribute__((noipa)) void plugin_relay(void (*callback)(void))
{
    callback();
}

void plugin_call(void (*callback)(void))
{
    plugin_relay(callback);
}

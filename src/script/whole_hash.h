/* Lua 5.1 hashes only about 32 bytes of a string. Long members that look alike, such as JSON payloads,
 * would then share a few hashes, and making them into Lua strings would take quadratic time.
 *
 * lua.h includes this file. lstring.c names the stride of its hash three times: to declare it, and then
 * twice in the loop, where this makes it 1. */
#ifdef lstring_c
#define step STEP_USE(__COUNTER__)
#define STEP_USE(count) STEP_NUMBERED(count)
#define STEP_NUMBERED(count) STEP_##count
#define STEP_0 unused_step
#define STEP_1 1
#define STEP_2 1
#endif

/* lua.h includes this file, which changes how Lua is compiled without patching its source. */

/* numbers.rs converts between numbers and text, since libc is slow at that even for integers. */
double zedline_parse_lua_number(const char *text, char **end);
void zedline_format_lua_number(char *text, double number);
#undef lua_str2number
#undef lua_number2str
#define lua_str2number zedline_parse_lua_number
#define lua_number2str zedline_format_lua_number

/* Lua 5.1 hashes only about 32 bytes of a string. Long members that look alike, such as JSON payloads,
 * would then share a few hashes, and making them into Lua strings would take quadratic time.
 *
 * lstring.c names the stride of its hash three times: to declare it, and then twice
 * in the loop, where this makes it 1. */
#ifdef lstring_c
#define step STEP_USE(__COUNTER__)
#define STEP_USE(count) STEP_NUMBERED(count)
#define STEP_NUMBERED(count) STEP_##count
#define STEP_0 unused_step
#define STEP_1 1
#define STEP_2 1
#endif

/* Lua collects whenever its heap has doubled. The live heap is usually tiny, so every few scripts it would
 * mark the libraries again, and shrink and regrow the string table. So no cycle starts below a minimum size,
 * and the table keeps room for the strings of such a heap. Twice this size was slower. */
#define MIN_COLLECTED_BYTES (256 << 10)
#define MINSTRTABSIZE 4096

#if defined lapi_c || defined ldo_c || defined lvm_c
typedef LUA_NUMBER lua_Number; /* lua.h defines this only later. */
#include "lgc.h"
#undef luaC_checkGC
#define luaC_checkGC(L) { \
  if (G(L)->totalbytes >= G(L)->GCthreshold && \
      (G(L)->totalbytes >= MIN_COLLECTED_BYTES || G(L)->gcstate != GCSpause)) \
    luaC_step(L); }
#endif

#ifdef lvm_c
#include "ltable.h"

/* The globals and the libraries are sealed: assigning to them is an error. A proxy table could do that too,
 * but every read would then take three lookups. The mark is a bit that the collector leaves alone. */
#define SEALED_BIT 7

void zedline_seal_lua_table(Table *table) { l_setbit(table->marked, SEALED_BIT); }
int zedline_is_lua_table_sealed(const Table *table) { return testbit(table->marked, SEALED_BIT); }

#define luaH_set(L, table, key) \
  (zedline_is_lua_table_sealed(table) ? luaG_runerror(L, "Attempt to modify a readonly table") : (void)0, \
   luaH_set(L, table, key))

/* Whether a table is sure to have no keys but positions. A table with no hash part has one unused node. */
int zedline_is_lua_table_a_list(const Table *table) {
  return sizenode(table) == 1 && ttisnil(gval(gnode(table, 0)));
}
#endif

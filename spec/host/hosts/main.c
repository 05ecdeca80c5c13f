/* host SCENARIO: plays it, from the top of the source tree, and is silent if all goes well. */
#include "world.h"

/* The library's blocks of host memory, as a new state counts them. */
static lua_Integer blocks(void) {
  World world = {new_state()};
  run(&world, "return require 'gpugraph.testing'.counts().blocks");
  lua_Integer total = lua_tointeger(world.L, -1);
  lua_close(world.L);
  return total;
}

int main(int argc, char **argv) {
  const Scenario *groups[] = {buffer_scenarios, graph_scenarios, call_scenarios, tensor_scenarios,
                              process_scenarios};
  for (size_t i = 0; argc == 2 && i < sizeof groups / sizeof *groups; i++)
    for (const Scenario *scenario = groups[i]; scenario->name; scenario++) {
      if (strcmp(scenario->name, argv[1]) != 0) continue;
      lua_Integer before = blocks();
      scenario->run();
      EXPECT(blocks() == before);
      return 0;
    }
  fprintf(stderr, "usage: host SCENARIO\n");
  return 2;
}

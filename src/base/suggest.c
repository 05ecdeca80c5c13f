#include "base/suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

enum { LONGEST = sizeof((Suggestion *)0)->best - 1 };

/* What other libraries call things. Spelling alone would find nothing, or the wrong name. */
static const struct {
  const char *theirs, *ours;
} synonyms[] = {{"blocks", "grid"},        {"gridDim", "grid"},       {"blockDim", "block"},
                {"smem", "shared"},        {"shared_mem", "shared"},  {"gpu", "cuda"},
                {"host", "cpu"},           {"ones", "full"},          {"array", "buffer"},
                {"tensor", "buffer"},      {"range", "arange"},       {"rand", "random"},
                {"synchronize", "sync"},   {"size", "shape"},         {"tolist", "totable"},
                {"copy", "clone"},         {"free", "close"},         {"launch", "replay"},
                {"run", "replay"},         {"type", "dtype"},         {"half", "float16"},
                {"long", "int64"},         {"byte", "uint8"},         {"T", "transpose"},
                {"mT", "transpose"},       {"swapaxes", "transpose"}, {"dim", "axis"},
                {"concatenate", "concat"}, {"dot", "matmul"},         {"clamp", "clip"},
                {"gather", "take"},        {"scatter", "put"}};

static bool is_synonym(const char *word, const char *name) {
  for (size_t i = 0; i < sizeof synonyms / sizeof *synonyms; i++)
    if (strcmp(word, synonyms[i].theirs) == 0 && strcmp(name, synonyms[i].ours) == 0) return true;
  return false;
}

static int least(int a, int b) { return a < b ? a : b; }

/* Edit distance, blind to case, where swapping two neighbours is one edit. */
static int edits(const char *a, int m, const char *b, int n) {
  int cost[LONGEST + 1][LONGEST + 1];
  for (int i = 0; i <= m; i++)
    for (int j = 0; j <= n; j++) {
      int best = i + j;
      if (i && j) {
        int differs = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
        best = least(cost[i - 1][j - 1] + differs, least(cost[i - 1][j], cost[i][j - 1]) + 1);
      }
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        best = least(best, cost[i - 2][j - 2] + 1);
      cost[i][j] = best;
    }
  return cost[m][n];
}

/* One edit that leaves a letter, or else one in every three letters. */
static bool is_near(int distance, int letters) {
  return distance == 1 ? letters > 1 : 3 * distance <= letters;
}

void suggest_offer(Suggestion *suggestion, const char *name) {
  size_t m = strlen(suggestion->word), n = strlen(name);
  if (m > LONGEST || n > LONGEST) return;
  const char *colon = strchr(suggestion->word, ':') ? NULL : strrchr(name, ':');
  const char *own = colon ? colon + 1 : name; /* a word with no namespace may be in any */
  int length = (int)strlen(own), distance = edits(suggestion->word, (int)m, own, length);
  if (is_synonym(suggestion->word, name)) distance = -1;
  else if (m > 2 && strstr(name, suggestion->word)) distance = least(distance, 2);
  else if (!is_near(distance, length > (int)m ? length : (int)m)) return;
  if (suggestion->best[0] &&
      (distance > suggestion->distance ||
       (distance == suggestion->distance && strcmp(name, suggestion->best) > 0)))
    return;
  memcpy(suggestion->best, name, n + 1);
  suggestion->distance = distance;
}

void suggest_error(const Suggestion *suggestion, const char *what) {
  if (suggestion->best[0])
    error_set("unknown %s '%s' (did you mean '%s'?)", what, suggestion->word, suggestion->best);
  else error_set("unknown %s '%s'", what, suggestion->word);
}

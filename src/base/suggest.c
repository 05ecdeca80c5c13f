#include "base/suggest.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST = sizeof((Suggestion *)0)->best - 1 };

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

void suggest_offer(Suggestion *suggestion, const char *name) {
  size_t m = strlen(suggestion->word), n = strlen(name);
  if (m > LONGEST || n > LONGEST) return;
  int distance = edits(suggestion->word, (int)m, name, (int)n);
  if (m > 2 && strstr(name, suggestion->word)) distance = least(distance, 2);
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

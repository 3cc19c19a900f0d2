/* Boosted trees. Each adds one leaf to the score of one class. */
#include "model_stages.h"

void model_add_trees(const model_trees *trees, const float *table, float *scores)
{
    for (int tree = 0; tree < trees->count; tree++) {
        uint32_t node = trees->roots[tree];
        while (trees->steps[node])
            node += trees->steps[node] + (table[trees->columns[node]] >= trees->values[node] ? 1u : 0u);
        scores[trees->votes[tree]] += trees->values[node];
    }
}

/* From the scores of evenly spaced bins to a position among them, in 256ths of a bin. */
#include "model_stages.h"

int32_t model_peak(const int32_t *scores, int bins, int reach, int circular)
{
    const int best = model_argmax(scores, bins);
    /* The centroid of the bins near the best one, each weighed by how far it rises above a quarter of the best. */
    const int32_t height = scores[best] > 1 ? scores[best] : 1, depth = height - height / 4;
    uint32_t total = 0, moment = 0;
    for (int place = 0; place <= 2 * reach; place++) {
        const int near = best - reach + place, bin = near < 0 ? near + bins : near < bins ? near : near - bins;
        const int32_t rise = scores[bin] - scores[best] + depth;
        if (rise > 0 && (circular || bin == near)) {
            const uint32_t weight = (uint32_t)rise / ((uint32_t)height / 1024 + 1);
            total += weight;
            moment += weight * (uint32_t)place;
        }
    }
    const int32_t position = 256 * (best - reach) + (int32_t)((256 * moment + total / 2) / total), turn = 256 * bins;
    return !circular ? position : position < 0 ? position + turn : position < turn ? position : position - turn;
}

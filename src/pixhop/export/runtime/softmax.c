/* From the classes' scores to their probabilities. */
#include <math.h>

#include "model_stages.h"

int model_softmax(float *scores, int count, float inverse_temperature)
{
    int best = 0;
    for (int at = 1; at < count; at++)
        if (scores[at] > scores[best])
            best = at;
    const float top = scores[best];
    float total = 0;
    for (int at = 0; at < count; at++) {
        /* The floor keeps expf from underflowing, which would set errno. */
        scores[at] = expf(model_larger((scores[at] - top) * inverse_temperature, -80));
        total += scores[at];
    }
    for (int at = 0; at < count; at++)
        scores[at] /= total;
    return best;
}

/* How unsure the first round is, in nats, which decides whether the second one runs. */
#include <math.h>

#include "model_stages.h"

float model_entropy(const float *probabilities, int count)
{
    float sum = 0;
    for (int at = 0; at < count; at++)
        sum -= probabilities[at] * logf(model_larger(probabilities[at], 1e-30f));
    return sum;
}

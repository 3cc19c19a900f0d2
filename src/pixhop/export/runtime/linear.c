/* The linear head, in integers. */
#include "model_stages.h"

void model_run_linear(const int32_t *weights, const int32_t *bias, const uint8_t *in, int inputs, int32_t *out,
                      int outputs)
{
    for (int output = 0; output < outputs; output++, weights += (inputs + 3) >> 2) {
        int32_t sum = bias[output];
        int at = inputs;
        do {
            at--;
            sum += in[at] * MODEL_WEIGHT(weights, at);
        } while (at);
        out[output] = sum;
    }
}

#ifdef MODEL_CLASSES
int model_decide(const int32_t *scores, int count, float scale, float *probabilities)
{
    const int best = model_argmax(scores, count);
    for (int at = 0; at < count; at++)
        probabilities[at] = (float)(scores[at] - scores[best]);
    model_softmax(probabilities, count, scale);
    return best;
}
#endif

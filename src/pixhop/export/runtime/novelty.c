/* How unlike the training pictures a picture is: a Mahalanobis distance in integers. */
#include "model_stages.h"

#if MODEL_NOVELTY_FLOATS
void model_quantise(const float *features, int step, const float *gains, const float *offsets, uint8_t *out, int count)
{
    for (int at = 0; at < count; at++) {
        const float value = model_larger(features[at * step] * gains[at] + offsets[at], 0);
        out[at] = (uint8_t)(value < 127 ? value : 127);
    }
}
#else
void model_pool_cells(const uint8_t *features, int step, int cells, int channels, uint8_t *out, int count)
{
    for (; count--; features += step) {
        uint32_t sum = 0;
        for (int cell = 0; cell < cells; cell++)
            sum += features[cell * channels];
        *out++ = (uint8_t)(sum / (uint32_t)cells);
    }
}
#endif

/* The rows of weights form a triangle, and each full row after it is a plane. No sum and no distance passes 2^24. */
int32_t model_distance(const int32_t *weights, const int32_t *bias, const uint8_t *shifts, const uint8_t *in,
                       int inputs, int planes)
{
    int32_t distance = 0;
    for (int row = 0, at = 0; row < inputs + planes; row++) {
        int32_t sum = bias[row];
        const uint8_t *next = in, *const end = in + model_least(row + 1, inputs);
        do {
            sum += *next++ * MODEL_WEIGHT(weights, at);
            at++;
        } while (next < end);
        if (row < inputs) {
            const int32_t deviation = model_clipped((sum < 0 ? -sum : sum) >> shifts[row], 255);
            distance += deviation * deviation;
        } else if (sum > 0)
            return 1 << 24;
    }
    return distance;
}

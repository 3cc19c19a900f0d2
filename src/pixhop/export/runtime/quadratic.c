/* A quadratic form for each class, in integers. */
#include "model_stages.h"

void model_narrow(const int32_t *sums, const uint8_t *shifts, uint8_t *out, int count)
{
    while (count--)
        *out++ = (uint8_t)model_clipped(*sums++ >> *shifts++, 127);
}

void model_add_forms(const int32_t *weights, const int32_t *bias, int shift, const uint8_t *in, int count,
                     int32_t *sums, int32_t *scores, int classes)
{
    for (; classes--; weights += count * ((count + 3) >> 2), bias += count, scores++) {
        model_run_linear(weights, bias, in, count, sums, count);
        for (int at = 0; at < count; at++)
            *scores += (in[at] - 64) * (sums[at] >> shift);
    }
}

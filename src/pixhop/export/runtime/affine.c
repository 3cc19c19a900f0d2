/* One map of the least-squares normal transform (LNT). */
#include <string.h>

#include "model_stages.h"

void model_run_affine(const model_affine *affine, const float *MODEL_RESTRICT in, float *MODEL_RESTRICT out)
{
    const model_weighted *weighted = &affine->weighted;
    const int outputs = weighted->outputs;
    memset(out, 0, (size_t)outputs * sizeof *out);
    for (int input = 0; input < weighted->inputs; input++) {
        const float x = in[affine->columns ? (int)affine->columns[input] : input];
        if (weighted->floats)
            for (int output = 0; output < outputs; output++)
                out[output] += x * weighted->floats[input * outputs + output];
        else
            for (int output = 0; output < outputs; output++)
                out[output] += x * weighted->bytes[input * outputs + output];
    }
    for (int output = 0; output < outputs; output++) {
        const float scale = weighted->scale ? weighted->scale[output] : 1;
        out[output] = model_rectified(out[output] * scale + weighted->bias[output], weighted->leak);
    }
}

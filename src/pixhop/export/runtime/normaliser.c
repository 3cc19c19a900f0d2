/* Takes the light out of the picture, and brings its pixels to 0..127. */
#include "model_stages.h"

enum { ROW = MODEL_INPUT_WIDTH * MODEL_INPUT_CHANNELS, STEP = MODEL_LEVELS > 1 ? MODEL_LEVELS : 1 };

/* Sixteen times the mean of every STEPth pixel, each weighted by itself. */
static uint32_t level_of(const uint8_t *pixels)
{
    uint64_t squares = 0;
    uint32_t total = 0;
    for (int y = 0; y < MODEL_INPUT_HEIGHT; y++) {
        uint32_t row_squares = 0;
        for (int at = 0; at < ROW; at += STEP) {
            const uint32_t pixel = pixels[y * ROW + at];
            total += pixel;
            row_squares += pixel * pixel;
        }
        squares += row_squares;
    }
    const uint32_t level = model_small_quotient(16 * squares, total ? total : 1);
    return level < 128 ? 128 : level;
}

void model_measure_light(model_work *work)
{
    for (int at = 0; at < STEP; at++)
        work->factors[at] = (MODEL_GAIN << 16) / (MODEL_LEVELS ? (int32_t)level_of(work->picture + at) : 16 * 255);
}

void model_normalise_row(const model_work *work, int y, uint8_t *MODEL_RESTRICT out)
{
    const uint8_t *pixels = work->picture + y * ROW;
    for (int first = 0; first < STEP; first++) {
        const int32_t factor = work->factors[first];
        int at = first;
        do
            out[at] = (uint8_t)model_clipped((pixels[at] * factor + (2048 - (MODEL_OFFSET << 12))) >> 12, 127);
        while ((at += STEP) < ROW);
    }
}

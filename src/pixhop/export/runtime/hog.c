/* Histograms of oriented gradients. */
#include <math.h>
#include <string.h>

#include "model_stages.h"

/* Cross products of integers place a gradient exactly, where an arc tangent would round at the edges of the bins. */
static int orientation_of(const model_hog *hog, int down, int across)
{
    int bin = hog->orientations - 1;
    if (down < 0) {
        down = -down;
        across = -across;
    }
    while (bin && down * hog->edges[2 * bin + 1] < across * hog->edges[2 * bin])
        bin--;
    return down ? bin : 0;
}

/* Each pixel votes with its steepest channel. A gradient across the border counts as zero. */
static void vote(const model_hog *hog, const uint8_t *picture, int y, int x, float *cell)
{
    const uint8_t *pixel = picture + (y * MODEL_INPUT_WIDTH + x) * MODEL_INPUT_CHANNELS;
    const int below = y > 0 && y < MODEL_INPUT_HEIGHT - 1 ? MODEL_INPUT_WIDTH * MODEL_INPUT_CHANNELS : 0;
    const int beside = x > 0 && x < MODEL_INPUT_WIDTH - 1 ? MODEL_INPUT_CHANNELS : 0;
    int steepest = 0, bin = 0;
    for (int channel = 0; channel < MODEL_INPUT_CHANNELS; channel++, pixel++) {
        const int down = pixel[below] - pixel[-below], across = pixel[beside] - pixel[-beside];
        if (down * down + across * across > steepest) {
            steepest = down * down + across * across;
            bin = orientation_of(hog, down, across);
        }
    }
    cell[bin] += sqrtf((float)steepest) * (1 / (float)(hog->cell * hog->cell));
}

static void normalise(float *values, int count, float ceiling)
{
    float energy = 1e-10f;
    for (int at = 0; at < count; at++)
        energy += values[at] * values[at];
    const float gain = 1 / sqrtf(energy);
    for (int at = 0; at < count; at++)
        values[at] = values[at] * gain < ceiling ? values[at] * gain : ceiling;
}

void model_run_hog(const model_hog *hog, model_work *work, float *features)
{
    const int rows = MODEL_INPUT_HEIGHT / hog->cell, columns = MODEL_INPUT_WIDTH / hog->cell;
    const int bins = hog->orientations, run = hog->block * bins;
    float *cells = work->scratch.hog.cells;
    memset(cells, 0, sizeof work->scratch.hog.cells);
    for (int y = 0; y < rows * hog->cell; y++)
        for (int x = 0; x < columns * hog->cell; x++)
            vote(hog, work->picture, y, x, cells + (y / hog->cell * columns + x / hog->cell) * bins);
    for (int row = 0; row + hog->block <= rows; row++) {
        for (int column = 0; column + hog->block <= columns; column++, features += hog->block * run) {
            for (int y = 0; y < hog->block; y++)
                memcpy(features + y * run, cells + ((row + y) * columns + column) * bins, (size_t)run * sizeof *cells);
            normalise(features, hog->block * run, 0.2f);
            normalise(features, hog->block * run, 1);
        }
    }
}

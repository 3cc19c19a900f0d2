/* Each place's distance from the nearest of some Gaussians, a row at a time as the last hop makes them. */
#include "model_stages.h"

enum { WIDTH = MODEL_POINT_WIDTH, WORDS = WIDTH / 4, TRIANGLE_WORDS = (WIDTH * (WIDTH + 1) / 2 + 3) / 4 };
enum { INTERLEAVED = MODEL_AVX2 ? 8 : 1 }; /* centres whose words take turns in the table */

/* For each of the four points, the first centre with the highest sum. */
static void find_nearest(const model_mixture *mixture, int *nearest, model_work *work)
{
    int32_t *sums = work->scratch.layers.sums, highest[4] = {INT32_MIN, INT32_MIN, INT32_MIN, INT32_MIN};
    for (int first = 0; first < mixture->count; first += MODEL_CHUNK) {
        const int count = model_least(MODEL_CHUNK, mixture->count - first);
        model_multiply_points(work->points, WORDS, work->point_tile, mixture->centres + first * (1 + WORDS), sums, count);
        for (int point = 0; point < 4; point++)
            for (int centre = 0; centre < count; centre++)
                if (sums[MODEL_SUM(centre, point)] > highest[point]) {
                    highest[point] = sums[MODEL_SUM(centre, point)];
                    nearest[point] = first + centre;
                }
    }
}

static MODEL_APART uint8_t distance(const model_mixture *mixture, int nearest, const uint8_t *point, int8_t *offsets)
{
    const int32_t *centre = mixture->centres + nearest * (1 + WORDS) - nearest % INTERLEAVED * WORDS + INTERLEAVED;
    const int32_t *whitener = mixture->whiteners + nearest * TRIANGLE_WORDS;
    const int shift = mixture->shifts[nearest];
    int32_t squares = 0;
    for (int output = 0, row = 0; output < WIDTH; row += ++output) {
        int32_t sum = 0;
        offsets[output] = (int8_t)(point[output] - MODEL_WEIGHT(centre, output + output / 4 * 4 * (INTERLEAVED - 1)));
        for (int at = 0; at <= output; at++)
            sum += offsets[at] * MODEL_WEIGHT(whitener, row + at);
        const int32_t deviation = model_least((sum < 0 ? -sum : sum) >> shift, 1024);
        squares += deviation * deviation;
    }
    return model_root((uint32_t)model_least(squares >> 6, 16383));
}

void model_measure_row(const model_mixture *mixture, int y, const uint8_t *row, model_work *work)
{
    uint8_t *points = (uint8_t *)work->points, *out = work->features + mixture->features + y * mixture->columns;
    for (int first = 0; first < mixture->columns; first += 4) {
        int nearest[4] = {0, 0, 0, 0};
        for (int point = 0; point < 4; point++) {
            const int x = model_least(first + point, mixture->columns - 1); /* the last one fills its tile */
            for (int channel = 0; channel < WIDTH - 2; channel++)
                points[point * WIDTH + channel] = row[x * (WIDTH - 2) + channel];
            points[point * WIDTH + WIDTH - 2] = mixture->coordinates[y];
            points[point * WIDTH + WIDTH - 1] = mixture->coordinates[x];
        }
        find_nearest(mixture, nearest, work);
        for (int point = 0; point < 4 && first + point < mixture->columns; point++)
            out[first + point] = distance(mixture, nearest[point], points + point * WIDTH, work->offsets);
    }
}

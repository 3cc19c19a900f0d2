/* The hops, as a pipeline of rows. Each holds only the lines of input that its next row of output reads, and writes
   that row straight into the lines of the hop after it. So no map is ever whole in memory. */
#include <math.h>
#include <string.h>
#if defined(__AVX__)
#include <immintrin.h>
#endif

#include "model_stages.h"

enum { LANES = MODEL_LANES, CHUNK = MODEL_CHUNK };

/* The hot loop keeps the sums of TILE windows for WIDTH outputs in registers. */
#if defined(__AVX512F__)
enum { TILE = MODEL_LARGEST_TILE, WIDTH = LANES };
#elif defined(__AVX__) || defined(__aarch64__)
enum { TILE = 4, WIDTH = LANES };
#else
enum { TILE = 4, WIDTH = 4 };
#endif

static int pitch_of(const model_hop *hop)
{
    return (hop->width + 2 * hop->pad) * hop->channels;
}

/* Adds some taps to a tile's sums. Past a narrow block's end it reads other weights, into sums that go unused. */
static MODEL_APART void accumulate(const float *lines, const int32_t *corners, const int32_t *taps,
                                   const float *weights, int count, int lanes, float *MODEL_RESTRICT sums)
{
    float tile[TILE][WIDTH];
    MODEL_UNROLLED for (int window = 0; window < TILE; window++)
        MODEL_UNROLLED for (int lane = 0; lane < WIDTH; lane++)
            tile[window][lane] = sums[window * LANES + lane];
    /* Were this loop counted in taps, GCC would vectorise it across them, with gathers, at a tenth of the speed. */
    const float *inputs = lines + *taps, *end = weights + count;
    do {
        MODEL_UNROLLED for (int window = 0; window < TILE; window++)
            MODEL_UNROLLED for (int lane = 0; lane < WIDTH; lane++)
                tile[window][lane] += inputs[corners[window]] * weights[lane];
        inputs = lines + *++taps; /* found a turn ahead, or GCC adds the two offsets anew for each window */
    } while ((weights += lanes) < end);
    MODEL_UNROLLED for (int window = 0; window < TILE; window++)
        MODEL_UNROLLED for (int lane = 0; lane < WIDTH; lane++)
            sums[window * LANES + lane] = tile[window][lane];
}

/* Where each window of a row starts in the lines, with those that are pooled together side by side, and where each
   tap lies in a window. Returns the number of windows, which is filled up to whole tiles. */
static int find_windows(const model_hop *hop, int32_t *corners, int32_t *taps)
{
    const int pitch = pitch_of(hop), pool = hop->pool, step = hop->parents ? hop->channels : 1;
    const int run = hop->weighted.inputs / hop->window;
    int count = 0;
    for (int y = 0; y < hop->window; y++)
        for (int at = 0; at < run; at++)
            *taps++ = y * pitch + at * step;
    for (int x = 0; x < hop->columns * pool; x++)
        for (int y = 0; y < pool; y++)
            corners[count++] = (y * pitch + x * hop->channels) * hop->stride;
    while (count % TILE)
        corners[count++] = 0;
    return count;
}

static int block_width(const model_hop *hop, int first)
{
    const int most = model_least(LANES, hop->weighted.outputs - first);
    int lanes = hop->parents ? 1 : most;
    while (lanes < most && hop->parents[first + lanes] == hop->parents[first])
        lanes++;
    return lanes;
}

/* 8-bit weights are widened once for a whole row of windows. */
static MODEL_APART const float *weights_at(const model_weighted *weighted, int start, int count,
                                           float *MODEL_RESTRICT widened)
{
    if (weighted->floats)
        return weighted->floats + start;
    const int8_t *bytes = weighted->bytes + start;
    for (int at = 0; at < count; at++)
        widened[at] = bytes[at];
    return widened;
}

/* Compilers leave sqrtf scalar because it may set errno, which costs a desktop a tenth of its time. */
static MODEL_INLINED void root_means(float *sums, int count)
{
    int at = 0;
#if defined(__AVX__)
    for (; at + 8 <= count; at += 8)
        _mm256_storeu_ps(sums + at, _mm256_sqrt_ps(_mm256_mul_ps(_mm256_loadu_ps(sums + at), _mm256_set1_ps(0.25f))));
#endif
    for (; at < count; at++)
        sums[at] = sqrtf(sums[at] * 0.25f);
}

/* Scale, add the bias, rectify and pool one block of outputs. The inner loops have no branches, so they vectorise. */
static MODEL_APART void finish(const model_hop *hop, int first, int lanes, const float *sums,
                               float *MODEL_RESTRICT row)
{
    static const float ones[LANES] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    const model_weighted *weighted = &hop->weighted;
    const float *scale = weighted->scale ? weighted->scale + first : ones, *bias = weighted->bias + first;
    const float leak = weighted->leak;
    for (int column = 0; column < hop->columns; column++, row += weighted->outputs) {
        for (int lane = 0; lane < lanes; lane++)
            row[first + lane] = model_rectified(sums[lane] * scale[lane] + bias[lane], leak);
        sums += LANES;
        for (int window = 1; window < hop->pool * hop->pool; window++, sums += LANES)
            if (hop->root_mean)
                for (int lane = 0; lane < lanes; lane++)
                    row[first + lane] += model_rectified(sums[lane] * scale[lane] + bias[lane], leak);
            else
                for (int lane = 0; lane < lanes; lane++)
                    row[first + lane] =
                        model_larger(row[first + lane], model_rectified(sums[lane] * scale[lane] + bias[lane], leak));
        if (hop->root_mean)
            root_means(row + first, lanes);
    }
}

/* A vector that straddles two cache lines costs two loads. The arrays have room for the shift. */
static float *aligned(float *values)
{
    return values + (0 - (uintptr_t)values) / sizeof *values % LANES;
}

static void convolve_row(const model_hop *hop, const float *lines, model_work *work, float *row)
{
    const model_weighted *weighted = &hop->weighted;
    int32_t *corners = work->scratch.hops.corners, *taps = work->scratch.hops.taps;
    float *sums = aligned(work->scratch.hops.sums), *widened = aligned(work->scratch.hops.widened);
    const int windows = find_windows(hop, corners, taps);
    for (int first = 0, lanes; first < weighted->outputs; first += lanes) {
        const float *input = lines + (hop->parents ? hop->parents[first] : 0);
        lanes = block_width(hop, first);
        memset(sums, 0, (size_t)windows * LANES * sizeof *sums);
        for (int tap = 0; tap < weighted->inputs; tap += CHUNK) {
            const int count = model_least(CHUNK, weighted->inputs - tap) * lanes;
            const int start = first * weighted->inputs + tap * lanes;
            const float *weights = weights_at(weighted, start, count, widened);
            for (int window = 0; window < windows; window += TILE)
                for (int lane = 0; lane < lanes; lane += WIDTH)
                    accumulate(input, corners + window, taps + tap, weights + lane, count, lanes,
                               sums + window * LANES + lane);
        }
        finish(hop, first, lanes, sums, row);
    }
}

/* Adds row y to the cells that it lies in. A cell's last row turns its sums into features. */
static void add_to_grid(const model_hop *hop, int y, const float *MODEL_RESTRICT row, float *MODEL_RESTRICT features)
{
    const int channels = hop->weighted.outputs;
    for (int down = 0; down < hop->cell_rows; down++) {
        const int top = down * hop->rows / hop->cell_rows, bottom = model_cell_stop(down, hop->cell_rows, hop->rows);
        if (y < top || y >= bottom)
            continue;
        for (int across = 0; across < hop->cell_columns; across++) {
            const int left = across * hop->columns / hop->cell_columns;
            const int right = model_cell_stop(across, hop->cell_columns, hop->columns);
            float *cell = features + (down * hop->cell_columns + across) * channels;
            if (y == top)
                memset(cell, 0, (size_t)channels * sizeof *cell);
            for (int x = left; x < right; x++)
                for (int channel = 0; channel < channels; channel++)
                    cell[channel] += row[x * channels + channel];
            if (y == bottom - 1) {
                const float share = 1 / (float)((bottom - top) * (right - left));
                for (int channel = 0; channel < channels; channel++)
                    cell[channel] = hop->root ? sqrtf(cell[channel] * share) : cell[channel] * share;
            }
        }
    }
}

/* Where a hop's next line of input goes, which it then counts as taken. */
static float *take_line(const model_hop *hops, int at, model_work *work)
{
    const model_hop *hop = &hops[at];
    const int held = work->scratch.hops.taken[at]++ - work->scratch.hops.given[at] * hop->stride * hop->pool;
    return work->scratch.hops.lines + hop->lines + held * pitch_of(hop) + hop->pad * hop->channels;
}

/* Later hops go first, so a hop has made room by the time that the one before it gives it a row. */
void model_run_hops(const model_hop *hops, int count, model_work *work)
{
    memset(&work->scratch.hops, 0, sizeof work->scratch.hops); /* the padding at the sides is never written again */
    for (int at = count - 1; at >= 0;) {
        const model_hop *hop = &hops[at];
        const int taken = work->scratch.hops.taken[at], given = work->scratch.hops.given[at];
        const int advance = hop->stride * hop->pool, kept = hop->window - hop->stride;
        const int y = taken - hop->pad, values = hop->width * hop->channels;
        if (taken == (given + 1) * advance + kept) {
            float *lines = work->scratch.hops.lines + hop->lines;
            float *row = at + 1 < count ? take_line(hops, at + 1, work) : work->scratch.hops.last_row;
            convolve_row(hop, lines, work, row);
            add_to_grid(hop, given, row, work->features + hop->features);
            memmove(lines, lines + advance * pitch_of(hop), (size_t)(kept * pitch_of(hop)) * sizeof *lines);
            work->scratch.hops.given[at]++;
            at = model_least(at + 1, count - 1);
        } else if (y < 0 || (y >= hop->height && y < hop->height + hop->pad)) {
            memset(take_line(hops, at, work), 0, (size_t)values * sizeof(float));
        } else if (at == 0 && y < hop->height) {
            model_scale_pixels(work->picture + y * values, values, take_line(hops, at, work));
        } else {
            at--;
        }
    }
}

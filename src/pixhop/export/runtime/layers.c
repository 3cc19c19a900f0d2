/* The integer hops, as a pipeline of rows. Each map holds only the rows that are still to be read, and the exporter has
   worked out in which order to make them. */
#include "model_stages.h"

/* The square root of 64 times its index. */
const uint8_t model_roots[256] = {
    0, 8, 11, 13, 16, 17, 19, 21, 22, 24, 25, 26, 27, 28, 29, 30, 32, 32, 33, 34,
    35, 36, 37, 38, 39, 40, 40, 41, 42, 43, 43, 44, 45, 45, 46, 47, 48, 48, 49, 49,
    50, 51, 51, 52, 53, 53, 54, 54, 55, 56, 56, 57, 57, 58, 58, 59, 59, 60, 60, 61,
    61, 62, 62, 63, 64, 64, 64, 65, 65, 66, 66, 67, 67, 68, 68, 69, 69, 70, 70, 71,
    71, 72, 72, 72, 73, 73, 74, 74, 75, 75, 75, 76, 76, 77, 77, 77, 78, 78, 79, 79,
    80, 80, 80, 81, 81, 81, 82, 82, 83, 83, 83, 84, 84, 85, 85, 85, 86, 86, 86, 87,
    87, 88, 88, 88, 89, 89, 89, 90, 90, 90, 91, 91, 91, 92, 92, 92, 93, 93, 93, 94,
    94, 94, 95, 95, 96, 96, 96, 96, 97, 97, 97, 98, 98, 98, 99, 99, 99, 100, 100, 100,
    101, 101, 101, 102, 102, 102, 103, 103, 103, 104, 104, 104, 104, 105, 105, 105, 106, 106, 106, 107,
    107, 107, 107, 108, 108, 108, 109, 109, 109, 109, 110, 110, 110, 111, 111, 111, 112, 112, 112, 112,
    113, 113, 113, 113, 114, 114, 114, 115, 115, 115, 115, 116, 116, 116, 117, 117, 117, 117, 118, 118,
    118, 118, 119, 119, 119, 120, 120, 120, 120, 121, 121, 121, 121, 122, 122, 122, 122, 123, 123, 123,
    123, 124, 124, 124, 124, 125, 125, 125, 125, 126, 126, 126, 126, 127, 127, 127,
};

/* Row y of a layer, counted from the top of its padding. */
static uint8_t *padded_row(const model_layer *layers, int at, int y, model_work *work)
{
    const model_map *map = &layers[at].map;
    return (uint8_t *)(work->lines + map->start) + (y - work->scratch.layers.tops[at]) * (int)map->pitch;
}

static uint8_t *row(const model_layer *layers, int at, int y, model_work *work)
{
    const model_map *map = &layers[at].map;
    return padded_row(layers, at, y + (int)map->margin, work) + map->margin * map->channels;
}

/* Fills what a map holds with its padding, from one word on. */
static void pad(const model_map *map, int from, model_work *work)
{
    uint32_t *words = work->lines + map->start;
    for (const uint32_t fill = map->fill * 0x01010101u; from < (int)map->words; from++)
        words[from] = fill;
}

static MODEL_APART void add_to_totals(const uint8_t *MODEL_RESTRICT values, int count, uint32_t *MODEL_RESTRICT totals)
{
    const uint8_t *end = values + count;
    do
        *totals++ += *values++;
    while (values != end);
}

/* Adds row y to the cells that it lies in. A cell's last row turns its totals into features, and clears them. */
static void add_to_cells(const model_layer *layer, int y, const uint8_t *values, model_work *work)
{
    const int rows = (int)layer->map.rows, columns = (int)layer->map.columns, channels = (int)layer->map.channels;
    const int cell_rows = (int)layer->cell_rows, cell_columns = (int)layer->cell_columns;
    const int count = channels >> layer->mirrored;
    for (int down = y * cell_rows / rows; down * rows < (y + 1) * cell_rows; down++) {
        const int top = down * rows / cell_rows, bottom = model_cell_stop(down, cell_rows, rows);
        for (int across = 0; across < cell_columns; across++) {
            const int left = across * columns / cell_columns, right = model_cell_stop(across, cell_columns, columns);
            uint32_t *totals = work->scratch.layers.totals + layer->totals + across * count;
            for (int x = left; x < right; x++) {
                add_to_totals(values + x * channels, count, totals);
                if (layer->mirrored)
                    add_to_totals(values + (columns - 1 - x) * channels + count, count, totals);
            }
            if (y == bottom - 1) {
                const uint32_t area = (uint32_t)((bottom - top) * (right - left)) << layer->mirrored;
                uint8_t *features = work->features + layer->features + (down * cell_columns + across) * count;
                for (int at = 0; at < count; at++) {
                    features[at] = model_root(128 * totals[at] / area);
                    totals[at] = 0;
                }
            }
        }
    }
}

static void run_step(const model_layer *layers, int at, int dropped, int count, model_work *work)
{
    const model_layer *layer = &layers[at];
    const model_map *map = &layer->map;
    const int y = work->scratch.layers.made[at], pitch = (int)map->pitch;
    const int top = work->scratch.layers.tops[at] += dropped, kept = ((int)map->margin + y - top) * (pitch / 4);
    uint32_t *words = work->lines + map->start;
    for (int word = 0; dropped && word < kept; word++)
        words[word] = words[word + dropped * (pitch / 4)];
    if (!count) {
        pad(map, kept < 0 ? 0 : kept, work);
        return;
    }
    uint8_t *out = row(layers, at, y, work);
    if (at) {
        const uint8_t *skipped = MODEL_HAS_SKIPS && layer->skip ? row(layers, at - layer->skip, y, work) : NULL;
        model_convolve(layer, padded_row(layers, at - 1, y * (int)layer->stride << layer->pooled, work), skipped, out,
                       count, work);
    }
    for (int line = 0; line < count; line++, out += pitch) {
        if (!at)
            model_normalise_row(work, y + line, out);
        if (layer->cell_rows)
            add_to_cells(layer, y + line, out, work);
#if MODEL_IS_FOLLOWED
        if (at == sizeof work->scratch.layers.made / sizeof(int32_t) - 1)
            model_take_row(y + line, out, work);
#endif
    }
    work->scratch.layers.made[at] += count;
}

void model_run_layers(const model_layer *layers, int count, const uint8_t *steps, int step_count, model_work *work)
{
    for (size_t at = 0; at < sizeof work->scratch.layers.totals / sizeof(uint32_t); at++)
        work->scratch.layers.totals[at] = 0;
    for (int at = 0; at < count; at++) {
        work->scratch.layers.made[at] = work->scratch.layers.tops[at] = 0;
        pad(&layers[at].map, 0, work); /* the padding at the sides is never written again */
    }
    for (; step_count--; steps += 3)
        run_step(layers, steps[0], steps[1], steps[2], work);
}

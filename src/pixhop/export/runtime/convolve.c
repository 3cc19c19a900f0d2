/* Some rows of one integer hop, a tile of four windows at a time. In a pooled hop, a tile is one output. */
#include "model_stages.h"

#include "model_multiply.h"

/* Where a tile's windows start in the input, in the residual connection and in the output. */
typedef struct {
    const uint8_t *in[4], *skipped[4];
    uint8_t *out[4];
} places;

static MODEL_APART void gather_words(const places *at, const model_index *offsets, int groups, uint32_t *tile)
{
    const uint8_t *const in[4] = {at->in[0], at->in[1], at->in[2], at->in[3]};
    int group = 0;
    do {
        const size_t offset = *offsets++;
        MODEL_UNROLLED for (int window = 0; window < 4; window++) {
            const uint32_t taps = *(const uint32_t *)(const void *)(in[window] + offset);
            put(tile, group, window, taps & 0x00ff00ff, (taps & 0xff00ff00) >> 8);
        }
    } while (++group < groups);
}

static MODEL_APART void gather_bytes(const places *at, const model_index *offsets, int groups, uint32_t *tile)
{
    int group = 0;
    do {
        const size_t a = offsets[0], b = offsets[1], c = offsets[2], d = offsets[3];
        MODEL_UNROLLED for (int window = 0; window < 4; window++) {
            const uint8_t *in = at->in[window];
#if MODEL_AVX2
            if (d == a + 3) /* the four lie side by side, and this processor reads a word from anywhere */
                memcpy(tile + 4 * group + window, in + a, 4);
            else
#endif
            put(tile, group, window, (uint32_t)(in[a] | in[c] << 16), (uint32_t)(in[b] | in[d] << 16));
        }
        offsets += 4;
    } while (++group < groups);
}

/* The sums of one filter that reads one channel. No other filter shares its taps, so they are not gathered. */
static MODEL_APART void multiply_channel(const model_layer *layer, const places *at, int channel, const int32_t *filter,
                                         int32_t *sums)
{
    const uint8_t *const in[4] = {at->in[0] + channel, at->in[1] + channel, at->in[2] + channel, at->in[3] + channel};
    const model_index *offsets = layer->offsets;
    int tap = (int)layer->taps;
    int32_t own[4] = {*filter, *filter, *filter, *filter};
    do {
        tap--;
        MODEL_UNROLLED for (int window = 0; window < 4; window++)
            own[window] += in[window][offsets[tap]] * MODEL_WEIGHT(filter + 1, tap);
    } while (tap);
    MODEL_UNROLLED for (int window = 0; window < 4; window++)
        sums[MODEL_SUM(0, window)] = own[window];
}

static MODEL_APART void add_skipped(const places *at, int first, const int32_t *weights, int32_t *sums, int count)
{
    for (int channel = first; channel < first + count; channel++, sums += MODEL_SUM(1, 0))
        MODEL_UNROLLED for (int window = 0; window < 4; window++)
            sums[MODEL_SUM(0, window)] += at->skipped[window][channel] * weights[channel];
}

static MODEL_APART void finish(const int32_t *sums, const uint8_t *shifts, const places *at, int first, int count)
{
    uint8_t *out[4] = {at->out[0] + first, at->out[1] + first, at->out[2] + first, at->out[3] + first};
    const uint8_t *end = shifts + count;
    do {
        const int shift = *shifts++;
        const int32_t own[4] = {*sums, sums[MODEL_SUM(0, 1)], sums[MODEL_SUM(0, 2)], sums[MODEL_SUM(0, 3)]};
        MODEL_UNROLLED for (int window = 0; window < 4; window++)
            *out[window]++ = (uint8_t)model_clipped(own[window] >> shift, 127);
        sums += MODEL_SUM(1, 0);
    } while (shifts < end);
}

static MODEL_APART void finish_pooled(const int32_t *sums, const uint8_t *shifts, uint8_t *out, int count)
{
    const uint8_t *end = shifts + count;
    do {
        int32_t total = 0;
        MODEL_UNROLLED for (int window = 0; window < 4; window++)
            total += model_positive(sums[MODEL_SUM(0, window)]);
        const uint32_t square = (uint32_t)(total >> *shifts++);
        *out++ = square >> 14 ? 127 : model_root(square);
        sums += MODEL_SUM(1, 0);
    } while (shifts < end);
}

#if MODEL_AVX2
/* The usual hop. Each call of convolve_eights() is compiled for its own case. */
static MODEL_APART void run_eights(const model_layer *layer, const places *at, int groups, int filters, uint32_t *tile)
{
    const uint8_t *taps = (const uint8_t *)tile, *const gathered[4] = {taps, taps + 4, taps + 8, taps + 12};
    if (!layer->in_words) {
        gather_bytes(at, layer->offsets, groups, tile);
        convolve_eights(layer, gathered, NULL, 0, at->out, 0, filters);
        return;
    }
    for (int pass = 0; pass < layer->passes; pass++) {
        const model_index *offsets = layer->offsets + pass * groups;
        if ((*layer->filters & 63) > 1)
            convolve_eights(layer, at->in, offsets, 1, at->out, pass * filters, filters);
        else
            convolve_eights(layer, at->in, offsets, 0, at->out, pass * filters, filters);
    }
}
#endif

static void run_tile(const model_layer *layer, const places *at, model_work *work)
{
    const int groups = ((int)layer->taps + 3) / 4, filters = (int)layer->map.channels >> (layer->passes - 1);
    const int depthwise = MODEL_HAS_DEPTHWISE && layer->depthwise;
    uint32_t *tile = work->scratch.layers.tile;
    int32_t *sums = work->scratch.layers.sums;
#if MODEL_AVX2
    if (filters % 4 == 0 && !depthwise && !layer->skip) {
        run_eights(layer, at, groups, filters, tile);
        return;
    }
#endif
    for (int pass = 0; pass < layer->passes; pass++) {
        if (layer->in_words)
            gather_words(at, layer->offsets + pass * groups, groups, tile);
        else if (!depthwise)
            gather_bytes(at, layer->offsets, groups, tile);
        for (int first = 0; first < filters; first += MODEL_CHUNK) {
            const int count = model_least(MODEL_CHUNK, filters - first), channel = pass * filters + first;
            const int32_t *filter = layer->filters + first * (1 + groups);
            if (depthwise)
                for (int own = 0; own < count; own++)
                    multiply_channel(layer, at, first + own, filter + own * (1 + groups), sums + MODEL_SUM(own, 0));
            else
                multiply(tile, groups, filter, sums, count);
            if (MODEL_HAS_SKIPS && layer->skip)
                add_skipped(at, channel, layer->skip_weights, sums, count);
            if (layer->pooled)
                finish_pooled(sums, layer->shifts + first, at->out[0] + channel, count);
            else
                finish(sums, layer->shifts + first, at, channel, count);
        }
    }
}

void model_convolve(const model_layer *layer, const uint8_t *in, const uint8_t *skipped, uint8_t *out, int count,
                    model_work *work)
{
    const model_map *input = &layer[-1].map, *map = &layer->map;
    const int across = (int)(layer->stride * input->channels), down = (int)(layer->stride * input->pitch);
    const int columns = (int)map->columns, channels = (int)map->channels;
    places at;
    int window = 0;
    for (int y = 0; y < count; y++, in += down << layer->pooled, out += map->pitch) {
        for (int x = 0; x < columns; x++) {
            at.in[window] = in + (x * across << layer->pooled);
            at.out[window] = out + x * channels;
            if (MODEL_HAS_SKIPS && layer->skip)
                at.skipped[window] = skipped + y * (int)layer[-layer->skip].map.pitch + x * channels;
            if (layer->pooled) {
                at.in[1] = at.in[0] + across;
                at.in[2] = at.in[0] + down;
                at.in[3] = at.in[1] + down;
            } else if (++window < 4) {
                x -= x == columns - 1 && y == count - 1; /* the last window is repeated to fill its tile */
                continue;
            }
            run_tile(layer, &at, work);
            window = 0;
        }
    }
}

#if MODEL_IS_FOLLOWED
void model_multiply_points(const uint32_t *points, int groups, uint32_t *tile, const int32_t *filters, int32_t *sums,
                           int count)
{
    for (int point = 0; point < 4; point++)
        for (int group = 0; group < groups; group++, points++)
            put(tile, group, point, *points & 0x00ff00ff, (*points & 0xff00ff00) >> 8);
    multiply(tile, groups, filters, sums, count);
}
#endif

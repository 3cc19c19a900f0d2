/* The hot loop for AVX2, a part of multiply.h. A vector is four taps of eight filters, so it has tables of its own, in
   which filters are interleaved in eights. Below each bias lie six bits with the run: the number of groups whose
   products the exporter has proved to add up within 16 bits, whatever the picture.

   The sums of a tile for one or two eights are four or eight vectors, of window `at % 4` and eight `at / 4`. */
#include <immintrin.h>
#include <string.h>

/* Left to itself, GCC loads the weights anew for each window and copies each sum on every turn. */
#if defined(__GNUC__) && !defined(__clang__)
#define KEEP(values) __asm__("" : "+x"(values))
#define ADD_16(sum, more) __asm__("vpaddw {%1, %0, %0|%0, %0, %1}" : "+x"(sum) : "x"(more))
#define ADD_32(sum, more) __asm__("vpaddd {%1, %0, %0|%0, %0, %1}" : "+x"(sum) : "x"(more))
#else
#define KEEP(values) (void)0
#define ADD_16(sum, more) (sum = _mm256_add_epi16(sum, more))
#define ADD_32(sum, more) (sum = _mm256_add_epi32(sum, more))
#endif

static MODEL_INLINED void put(uint32_t *tile, int group, int window, uint32_t even, uint32_t odd)
{
    tile[4 * group + window] = even | odd << 8;
}

static MODEL_INLINED __m256i load(const int32_t *from)
{
    __m256i values = _mm256_loadu_si256((const __m256i *)(const void *)from);
    KEEP(values);
    return values;
}

static MODEL_INLINED __m256i widened(__m256i halves)
{
    return _mm256_madd_epi16(halves, _mm256_set1_epi16(1));
}

/* Adds the products of one group, to sums of 32 bits if they are `wide` and else of 16. */
static MODEL_INLINED void add_group(const uint8_t *const *in, ptrdiff_t offset, const int32_t *weights, ptrdiff_t next,
                                    __m256i *sums, int vectors, int wide)
{
    const __m256i first = load(weights), second = vectors > 4 ? load(weights + next) : first;
    MODEL_UNROLLED for (int at = 0; at < vectors; at++) {
        int32_t taps;
        memcpy(&taps, in[at % 4] + offset, sizeof taps);
        const __m256i halves = _mm256_maddubs_epi16(_mm256_set1_epi32(taps), at < 4 ? first : second);
        if (wide)
            ADD_32(sums[at], widened(halves));
        else
            ADD_16(sums[at], halves);
    }
}

/* It reads the windows where they lie, or without `offsets` from a tile. */
static MODEL_INLINED void sum_eights(const uint8_t *const *in, const model_index *offsets, ptrdiff_t groups,
                                     const int32_t *filters, int in_runs, __m256i *sums, int vectors)
{
    const ptrdiff_t next = 8 * (1 + groups), run = *filters & 63;
    ptrdiff_t group = 0;
    MODEL_UNROLLED for (int at = 0; at < vectors; at++)
        sums[at] = _mm256_srai_epi32(load(filters + at / 4 * next), 6);
    do {
        if (!in_runs) {
            add_group(in, offsets ? (ptrdiff_t)offsets[group] : 16 * group, filters += 8, next, sums, vectors, 1);
            group++;
            continue;
        }
        const ptrdiff_t stop = group + run < groups ? group + run : groups;
        __m256i halves[8];
        MODEL_UNROLLED for (int at = 0; at < vectors; at++)
            halves[at] = _mm256_setzero_si256();
        do
            add_group(in, offsets ? (ptrdiff_t)offsets[group] : 16 * group, filters += 8, next, halves, vectors, 0);
        while (++group < stop);
        MODEL_UNROLLED for (int at = 0; at < vectors; at++)
            sums[at] = _mm256_add_epi32(sums[at], widened(halves[at]));
    } while (group < groups);
}

static MODEL_APART void multiply(const uint32_t *tile, int groups, const int32_t *filters, int32_t *sums, int count)
{
    const uint8_t *taps = (const uint8_t *)tile, *const in[4] = {taps, taps + 4, taps + 8, taps + 12};
    for (int first = 0; first < count; first += 8) {
        __m256i own[4];
        sum_eights(in, NULL, groups, filters + first * (1 + groups), (*filters & 63) > 1, own, 4);
        MODEL_UNROLLED for (int window = 0; window < 4; window++)
            _mm256_storeu_si256((__m256i *)(void *)(sums + MODEL_SUM(first, window)), own[window]);
    }
}

/* Stores eight values, or four where only so many are `left`. */
static MODEL_INLINED void store_clipped(uint8_t *out, __m256i values, int left)
{
    const __m128i halves = _mm_packs_epi32(_mm256_castsi256_si128(values), _mm256_extracti128_si256(values, 1));
    const __m128i bytes = _mm_packs_epi16(halves, halves);
    if (left > 4)
        memcpy(out, &bytes, 8);
    else
        memcpy(out, &bytes, 4);
}

/* What finish() and finish_pooled() do for one eight, except that the latter's square is left for later. */
static MODEL_INLINED void finish_eight(__m256i *sums, const uint8_t *shifts, uint8_t *const *out, int channel, int left,
                                       int pooled, __m256i *square)
{
    int32_t low, high;
    memcpy(&low, shifts, 4);
    memcpy(&high, left > 4 ? shifts + 4 : shifts, 4);
    const __m256i shift = _mm256_cvtepu8_epi32(_mm_setr_epi32(low, high, 0, 0));
    MODEL_UNROLLED for (int window = 0; window < 4; window++)
        sums[window] = _mm256_max_epi32(sums[window], _mm256_setzero_si256());
    if (pooled) {
        const __m256i total = _mm256_add_epi32(_mm256_add_epi32(sums[0], sums[1]), _mm256_add_epi32(sums[2], sums[3]));
        *square = _mm256_srav_epi32(total, shift);
    } else {
        MODEL_UNROLLED for (int window = 0; window < 4; window++)
            store_clipped(out[window] + channel, _mm256_srav_epi32(sums[window], shift), left);
    }
}

/* One pass over a tile, for a multiple of four filters, whose sums stay in registers until they are finished. Roots are
   taken for many filters at a time, as the next products would otherwise wait for each. */
static MODEL_INLINED void convolve_eights(const model_layer *layer, const uint8_t *const *windows,
                                          const model_index *offsets, int in_runs, uint8_t *const *out, int channel,
                                          int left)
{
    const uint8_t *const in[4] = {windows[0], windows[1], windows[2], windows[3]}, *shifts = layer->shifts;
    const int groups = ((int)layer->taps + 3) / 4, pooled = layer->pooled;
    const int32_t *filters = layer->filters;
    __m256i sums[8], squares[16];
    for (; left > 0; left -= 128, channel += 128) {
        const int count = model_least(left, 128);
        __m256i *square = squares;
        int at = 0;
        for (; count - at > 8; at += 16, shifts += 16, filters += 16 * (1 + groups)) {
            sum_eights(in, offsets, groups, filters, in_runs, sums, 8);
            finish_eight(sums, shifts, out, channel + at, 8, pooled, square++);
            finish_eight(sums + 4, shifts + 8, out, channel + at + 8, count - at - 8, pooled, square++);
        }
        if (at < count) {
            sum_eights(in, offsets, groups, filters, in_runs, sums, 4);
            finish_eight(sums, shifts, out, channel + at, count - at, pooled, square);
        }
        for (at = 0, square = squares; pooled && at < count; at += 8) {
            /* Adding a half keeps it right where -ffast-math makes the root approximate. */
            const __m256 root = _mm256_sqrt_ps(_mm256_add_ps(_mm256_cvtepi32_ps(*square++), _mm256_set1_ps(0.5f)));
            store_clipped(out[0] + channel + at, _mm256_cvttps_epi32(root), count - at);
        }
    }
}

/* The kinds of stage that a model is made of. Programs include model.h, and have no use for this file. */
#ifndef MODEL_STAGES_H
#define MODEL_STAGES_H

#include "model.h"

/* Hints that keep the hot loops' sums in registers, even in a build for size. No result depends on them. */
#if defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 8)
#define MODEL_APART __attribute__((noinline))
#define MODEL_INLINED inline __attribute__((always_inline))
#ifdef __clang__
#define MODEL_UNROLLED _Pragma("unroll")
#else
#define MODEL_UNROLLED _Pragma("GCC unroll 16")
#endif
#else
#define MODEL_APART
#define MODEL_INLINED inline
#define MODEL_UNROLLED
#endif

#if defined(__cplusplus) || defined(_MSC_VER)
#define MODEL_RESTRICT __restrict
#else
#define MODEL_RESTRICT restrict
#endif

/* An ESP8266 copies constants to RAM unless told otherwise, and reads its flash only in whole words. */
#ifdef ESP8266
#define MODEL_WORDS __attribute__((section(".irom.text.model_tables")))
#define MODEL_WEIGHT(words, at) ((int8_t)(((const volatile int32_t *)(words))[(at) / 4] >> (at) % 4 * 8))
#else
#define MODEL_WORDS
#define MODEL_WEIGHT(words, at) (((const int8_t *)(words))[at])
#endif

/* Where a tile keeps the sum of a filter over one of its four windows. */
#if !defined(MODEL_PLAIN) && defined(__AVX2__)
#define MODEL_AVX2 1
/* The tables differ too, so files that were compiled with and without AVX2 must not link. */
#define model_run_layers model_run_layers_avx2
#define model_convolve model_convolve_avx2
#define model_multiply_points model_multiply_points_avx2
#define MODEL_SUM(filter, window) ((filter) + MODEL_CHUNK * (window))
#else
#define MODEL_AVX2 0
#define MODEL_SUM(filter, window) (4 * (filter) + (window))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* rectify(inputs x weights + bias) */
typedef struct {
    const float *floats; /* the weights, unless they are `bytes` */
    const int8_t *bytes;
    const float *scale; /* with `bytes`, each output's sum is multiplied by its scale */
    const float *bias;
    int inputs, outputs;
    float leak; /* rectify(x) is the larger of x and leak * x: 1 leaves x alone, 0 is ReLU and -1 is abs */
} model_weighted;

/* Pad with zeros, convolve, rectify and pool. The weights are in blocks of up to MODEL_LANES outputs that read
   the same inputs, and a block is taps x outputs. */
typedef struct {
    model_weighted weighted;
    const model_index *parents; /* in a channel-wise hop, the one channel that each output reads */
    int height, width, channels; /* of the input */
    int window, pad, stride, pool;
    int root_mean; /* pooling takes the square root of the mean, and not the largest */
    int rows, columns; /* of the output */
    int cell_rows, cell_columns; /* the grid whose means are features, or zeros */
    int root; /* the features are the square roots of the means */
    int lines, features; /* where its input starts in the hops' lines, and its features in the work buffer */
} model_hop;

/* Histograms of oriented gradients, in blocks that are normalised by L2-Hys. */
typedef struct {
    const int16_t *edges; /* down and across of the first gradient in each orientation's bin */
    int orientations, cell, block;
} model_hog;

typedef struct {
    model_weighted weighted; /* inputs x outputs */
    const model_index *columns; /* the inputs that it reads, or NULL for all */
} model_affine;

typedef struct {
    const uint32_t *roots; /* each tree's first node */
    const model_index *votes; /* each tree's class */
    const model_index *columns; /* each node's column of the table */
    const model_index *steps; /* from each node to its left child, which the right one follows; zero at a leaf */
    const float *values; /* each node's threshold, or the leaf */
    int count;
} model_trees;

/* A map of bytes from 0 to 127, of which only a few rows are held at a time. */
typedef struct {
    model_index rows, columns, channels;
    model_index pitch; /* bytes from one row to the next */
    model_index start, words; /* its part of the work buffer's lines */
    model_index margin, fill; /* the padding on each side, and its value */
} model_map;

/* A map, and the integer hop that makes it from the layer before. The first layer is the normalised picture. */
typedef struct {
    model_map map;
    const int32_t *filters; /* each is its bias, and then its weights, four to a word */
    const uint8_t *shifts;
    const model_index *offsets; /* from a window's corner to each tap, or to each word of them, for each pass */
    const int32_t *skip_weights;
    model_index taps, stride;
    model_index cell_rows, cell_columns; /* the grid that it gives features for, or zeros */
    model_index features, totals; /* where those start in the work buffer, and the sums of a row of cells */
    uint8_t pooled;
    uint8_t passes; /* 2 if half of the filters are stored, and the others are the same over mirrored windows */
    uint8_t in_words; /* the taps can be read four at a time */
    uint8_t depthwise;
    uint8_t skip; /* how many layers back its residual connection starts */
    uint8_t mirrored; /* a feature takes in both channels of a mirrored pair, from opposite cells */
} model_layer;

/* Gaussians over points, each of which is a place's channels and then its two coordinates. */
typedef struct {
    const int32_t *centres; /* laid out as a hop's filters */
    const int32_t *whiteners; /* for each centre a lower triangle of bytes, row by row, in whole words */
    const uint8_t *shifts;
    const uint8_t *coordinates; /* of each row, and of each column */
    int count, columns;
    int features; /* where its distances start in the work buffer */
} model_mixture;

typedef struct {
    int rows, columns; /* of the map of distances */
    int first, step; /* the pixel in the middle of the first place, and the pixels from one place to the next */
    int reach, shift, usual; /* of a window, of its sum, and the distance beyond the edge */
    uint8_t weights[9]; /* of a window's rows, and of its columns */
} model_detector;

/* Returns 0, and writes nothing, if the frame is not a valid one. */
int model_prepare(const model_frame *frame, uint8_t *picture);
/* From the work buffer's picture to the start of its features. */
void model_run_hops(const model_hop *hops, int count, model_work *work);
void model_run_hog(const model_hog *hog, model_work *work, float *features);
void model_run_affine(const model_affine *affine, const float *in, float *out);
void model_add_trees(const model_trees *trees, const float *table, float *scores);
/* Turns scores into probabilities in place, and returns the likeliest class. */
int model_softmax(float *scores, int count, float inverse_temperature);
float model_entropy(const float *probabilities, int count);

void model_measure_light(model_work *work);
void model_normalise_row(const model_work *work, int y, uint8_t *out);
/* A step is three bytes: the layer, the rows that it drops from its top, and the rows that it then makes. */
void model_run_layers(const model_layer *layers, int count, const uint8_t *steps, int step_count, model_work *work);
/* Makes `count` rows, from the first row of input that they read, and from the same rows of a residual connection. */
void model_convolve(const model_layer *layer, const uint8_t *in, const uint8_t *skipped, uint8_t *out, int count,
                    model_work *work);
/* Fills sums[MODEL_SUM(filter, point)] for four points of `groups` words each, which lie one after the other. */
void model_multiply_points(const uint32_t *points, int groups, uint32_t *tile, const int32_t *filters, int32_t *sums,
                           int count);
/* The stage after the hops, if there is one. It is given each row of their last map. */
void model_take_row(int y, const uint8_t *row, model_work *work);
void model_measure_row(const model_mixture *mixture, int y, const uint8_t *row, model_work *work);
/* Fills the score and its place, and returns the verdict. */
int model_find_worst(const model_detector *detector, model_work *work);
/* Each output's weights are bytes that fill whole words. */
void model_run_linear(const int32_t *weights, const int32_t *bias, const uint8_t *in, int inputs, int32_t *out,
                      int outputs);
/* Shifts each sum, and clips it to 0..127. */
void model_narrow(const int32_t *sums, const uint8_t *shifts, uint8_t *out, int count);
/* Adds each class's form of the `count` inputs to its score. It overwrites `count` sums. */
void model_add_forms(const int32_t *weights, const int32_t *bias, int shift, const uint8_t *in, int count,
                     int32_t *sums, int32_t *scores, int classes);
/* Fills the probabilities, and returns the first class with the highest score. */
int model_decide(const int32_t *scores, int count, float scale, float *probabilities);
/* Returns the centroid of the bins near the best one, in 256ths of a bin. */
int32_t model_peak(const int32_t *scores, int bins, int reach, int circular);
/* Each makes `count` inputs for model_distance, from channels that are `step` apart. */
void model_pool_cells(const uint8_t *features, int step, int cells, int channels, uint8_t *out, int count);
void model_quantise(const float *features, int step, const float *gains, const float *offsets, uint8_t *out, int count);
int32_t model_distance(const int32_t *weights, const int32_t *bias, const uint8_t *shifts, const uint8_t *in,
                       int inputs, int planes);

/* For a quotient below 4096. Dividing 64 bits would otherwise take a kilobyte of the compiler's library. */
static inline uint32_t model_small_quotient(uint64_t dividend, uint64_t divisor)
{
    uint32_t quotient = 0;
    divisor <<= 11;
    for (int bit = 0; bit < 12; bit++, divisor >>= 1) {
        quotient *= 2;
        if (dividend >= divisor) {
            dividend -= divisor;
            quotient++;
        }
    }
    return quotient;
}

/* The square root of a number below 16384, rounded down. The table's is right, or one too small. */
extern const uint8_t model_roots[256];
static MODEL_INLINED uint8_t model_root(uint32_t square)
{
    const uint32_t next = 1u + (square < 1024 ? model_roots[square >> 2] >> 2 : model_roots[square >> 6]);
    return (uint8_t)(next - ((square - next * next) >> 31));
}

static MODEL_INLINED int32_t model_clipped(int32_t value, int32_t largest)
{
    value = value < 0 ? 0 : value;
    return value > largest ? largest : value;
}

/* The ReLU of a sum, which is below 2 to the 24th. GCC would make three instructions of it where one will do. */
static MODEL_INLINED int32_t model_positive(int32_t sum)
{
#if defined(__GNUC__) && defined(__thumb2__)
    __asm__("usat %0, #24, %0" : "+r"(sum));
    return sum;
#else
    return sum & ~(sum >> 31);
#endif
}

static inline void model_scale_pixels(const uint8_t *pixels, int count, float *out)
{
    for (int at = 0; at < count; at++)
        out[at] = (float)pixels[at] * (1.0f / 255);
}

static inline float model_larger(float a, float b)
{
    return a > b ? a : b;
}

static inline float model_rectified(float x, float leak)
{
    return model_larger(x, leak * x);
}

static inline int model_least(int a, int b)
{
    return a < b ? a : b;
}

/* The first of the highest scores. */
static inline int model_argmax(const int32_t *scores, int count)
{
    int best = 0;
    for (int at = 1; at < count; at++)
        if (scores[at] > scores[best])
            best = at;
    return best;
}

/* Neighbouring cells share a line when they do not divide the length. */
static inline int model_cell_stop(int cell, int cells, int length)
{
    return ((cell + 1) * length + cells - 1) / cells;
}

#ifdef __cplusplus
}
#endif

#endif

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

#ifdef __cplusplus
#define MODEL_RESTRICT __restrict
extern "C" {
#else
#define MODEL_RESTRICT restrict
#endif

typedef struct {
    int height, width, channels;
    int crop; /* cut the middle of the frame to shape, where the default stretches all of it */
} model_preparation;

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
    int lines, features; /* where its input starts in the hops' lines, and its features in the table */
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

/* Returns 0, and writes nothing, if the frame is not a valid one. */
int model_prepare(const model_preparation *to, const model_frame *frame, uint8_t *picture);
void model_scale_pixels(const uint8_t *pixels, int count, float *out);
/* From the work buffer's picture to the start of its table. */
void model_run_hops(const model_hop *hops, int count, model_work *work);
void model_run_hog(const model_hog *hog, const model_preparation *shape, model_work *work, float *features);
void model_run_affine(const model_affine *affine, const float *in, float *out);
void model_add_trees(const model_trees *trees, const float *table, float *scores);
/* Turns scores into probabilities in place, and returns the likeliest class. */
int model_softmax(float *scores, int count, float sharpness);
float model_entropy(const float *probabilities, int count);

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

#ifdef __cplusplus
}
#endif

#endif

/* From a camera frame to the model's picture. It is all in integers, and gives the same bytes as training does. */
#include <stdlib.h>

#include "model_stages.h"

enum { MAX_SIDE = 65535, MAX_PIXELS = 80000000 }; /* within these, the sums fit 64 bits */

/* One axis of the part of the frame that is used: `from` pixels, after `skip`, become `to`. */
typedef struct {
    int skip, from, to;
} axis;

/* The pixels that weigh on one output, under a triangle that is as wide as the coarser of the two grids. */
typedef struct {
    int first, stop, centre, radius;
} triangle;

/* For a grey model, red holds the grey. */
typedef struct {
    uint32_t red, green, blue;
} colour;

static int bytes_a_pixel(model_format format)
{
    switch (format) {
    case MODEL_GREY:
        return 1;
    case MODEL_RGB565:
    case MODEL_RGB565_BE:
        return 2;
    case MODEL_RGB:
    case MODEL_BGR:
        return 3;
    }
    return 0;
}

static MODEL_INLINED colour read_pixel(model_format format, const uint8_t *line, int x)
{
    colour pixel;
    if (format == MODEL_GREY) {
        pixel.red = pixel.green = pixel.blue = line[x];
        return pixel;
    }
    if (format == MODEL_RGB || format == MODEL_BGR) {
        const int first = format == MODEL_RGB ? 0 : 2;
        pixel.red = line[3 * x + first];
        pixel.green = line[3 * x + 1];
        pixel.blue = line[3 * x + 2 - first];
    } else {
        const int high = format == MODEL_RGB565;
        const uint32_t bits = (uint32_t)line[2 * x + high] << 8 | line[2 * x + 1 - high];
        /* The top bits are repeated below, so that the brightest value becomes 255. */
        pixel.red = (bits >> 11) * 33 >> 2;
        pixel.green = (bits >> 5 & 63) * 65 >> 4;
        pixel.blue = (bits & 31) * 33 >> 2;
    }
    if (MODEL_INPUT_CHANNELS == 1)
        pixel.red = (19595 * pixel.red + 38470 * pixel.green + 7471 * pixel.blue + 32768) >> 16; /* ITU-R BT.601 */
    return pixel;
}

static axis middle(int length, int wanted, int to)
{
    const int from = wanted < 1 ? 1 : model_least(length, wanted);
    const axis result = {(length - from) / 2, from, to};
    return result;
}

static triangle triangle_at(const axis *along, int output)
{
    const int to = along->to;
    triangle result;
    result.centre = (2 * output + 1) * along->from;
    result.radius = 2 * (along->from > to ? along->from : to);
    result.first = result.centre < result.radius ? 0 : (result.centre - result.radius + to) / (2 * to);
    result.stop = model_least(along->from, (result.centre + result.radius + to - 1) / (2 * to));
    return result;
}

static MODEL_INLINED uint32_t weight_of(const axis *along, const triangle *under, int pixel)
{
    return (uint32_t)(under->radius - abs((2 * pixel + 1) * along->to - under->centre));
}

static uint32_t rounded(uint64_t sum, uint64_t total)
{
    return (uint32_t)((sum + total / 2) / total);
}

static MODEL_APART colour resampled(const model_frame *frame, const axis *down, const axis *across, int y, int x)
{
    const triangle rows = triangle_at(down, y), columns = triangle_at(across, x);
    uint64_t red = 0, green = 0, blue = 0, total = 0;
    for (int row = rows.first; row < rows.stop; row++) {
        const uint8_t *line = frame->pixels + (size_t)row * frame->stride;
        uint64_t reds = 0, greens = 0, blues = 0, weights = 0;
        for (int column = columns.first; column < columns.stop; column++) {
            const uint64_t weight = weight_of(across, &columns, column);
            const colour pixel = read_pixel(frame->format, line, column);
            reds += weight * pixel.red;
            greens += weight * pixel.green;
            blues += weight * pixel.blue;
            weights += weight;
        }
        const uint64_t row_weight = weight_of(down, &rows, row);
        red += row_weight * reds;
        green += row_weight * greens;
        blue += row_weight * blues;
        total += row_weight * weights;
    }
    const colour mean = {rounded(red, total), MODEL_INPUT_CHANNELS == 3 ? rounded(green, total) : 0,
                         MODEL_INPUT_CHANNELS == 3 ? rounded(blue, total) : 0};
    return mean;
}

int model_prepare(const model_preparation *to, const model_frame *given, uint8_t *picture)
{
    model_frame frame = *given;
    const int height = frame.height, width = frame.width;
    if (height < 1 || width < 1 || height > MAX_SIDE || width > MAX_SIDE || height > MAX_PIXELS / width)
        return 0;
    const size_t row_bytes = (size_t)(width * bytes_a_pixel(frame.format));
    if (!frame.stride)
        frame.stride = row_bytes;
    if (!frame.pixels || !row_bytes || frame.stride < row_bytes)
        return 0;

    const axis down = middle(height, to->crop ? width * to->height / to->width : height, to->height);
    const axis across = middle(width, to->crop ? height * to->width / to->height : width, to->width);
    const int fits = down.from == down.to && across.from == across.to;
    frame.pixels += (size_t)down.skip * frame.stride + (size_t)(across.skip * bytes_a_pixel(frame.format));
    for (int y = 0; y < down.to; y++) {
        for (int x = 0; x < across.to; x++) {
            const colour pixel = fits ? read_pixel(frame.format, frame.pixels + (size_t)y * frame.stride, x)
                                      : resampled(&frame, &down, &across, y, x);
            *picture++ = (uint8_t)pixel.red;
            if (MODEL_INPUT_CHANNELS == 3) {
                *picture++ = (uint8_t)pixel.green;
                *picture++ = (uint8_t)pixel.blue;
            }
        }
    }
    return 1;
}

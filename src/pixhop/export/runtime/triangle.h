/* The resize of models in format 1, a part of prepare.c. An output is the mean of the frame under a triangle that is as
   wide as the coarser of the two grids. */
#include <stdlib.h>

/* The pixels that weigh on one output. */
typedef struct {
    int first, stop, centre, radius;
} triangle;

static MODEL_INLINED colour read_pixel(model_format format, const uint8_t *line, int x)
{
    colour pixel;
    if (format == MODEL_YUV422)
        return from_yuv422(line, x);
    if (format == MODEL_GREY) {
        pixel.red = pixel.green = pixel.blue = line[x];
    } else if (format == MODEL_RGB || format == MODEL_BGR) {
        const int first = format == MODEL_RGB ? 0 : 2;
        pixel.red = line[3 * x + first];
        pixel.green = line[3 * x + 1];
        pixel.blue = line[3 * x + 2 - first];
    } else {
        const int high = format == MODEL_RGB565;
        pixel = from_565((uint32_t)line[2 * x + high] << 8 | line[2 * x + 1 - high]);
    }
    if (CHANNELS == 1) /* this rule makes grey first */
        pixel.red = luma(pixel);
    return pixel;
}

static triangle triangle_at(int output, int length, int outputs)
{
    triangle result;
    result.centre = (2 * output + 1) * length;
    result.radius = 2 * (length > outputs ? length : outputs);
    result.first = result.centre < result.radius ? 0 : (result.centre - result.radius + outputs) / (2 * outputs);
    result.stop = model_least(length, (result.centre + result.radius + outputs - 1) / (2 * outputs));
    return result;
}

static MODEL_INLINED uint32_t weight_of(const triangle *under, int pixel, int outputs)
{
    return (uint32_t)(under->radius - abs((2 * pixel + 1) * outputs - under->centre));
}

static MODEL_APART uint32_t mean(uint64_t sum, uint64_t total)
{
    return (uint32_t)((sum + total / 2) / total);
}

static MODEL_APART colour resampled(const view *from, int y, int x)
{
    const triangle rows = triangle_at(y, from->down.length, HEIGHT);
    const triangle columns = triangle_at(x, from->across.length, WIDTH);
    uint64_t red = 0, green = 0, blue = 0, total = 0;
    for (int row = rows.first; row < rows.stop; row++) {
        const uint8_t *line = from->frame.pixels + (size_t)row * from->frame.stride;
        uint64_t reds = 0, greens = 0, blues = 0, weights = 0;
        for (int column = columns.first; column < columns.stop; column++) {
            const uint64_t weight = weight_of(&columns, column, WIDTH);
            const colour pixel = read_pixel(from->frame.format, line, from->across.start + column);
            reds += weight * pixel.red;
            greens += weight * pixel.green;
            blues += weight * pixel.blue;
            weights += weight;
        }
        const uint64_t row_weight = weight_of(&rows, row, HEIGHT);
        red += row_weight * reds;
        green += row_weight * greens;
        blue += row_weight * blues;
        total += row_weight * weights;
    }
    const uint32_t first = mean(red, total);
    const colour result = {first, CHANNELS == 1 ? first : mean(green, total),
                           CHANNELS == 1 ? first : mean(blue, total)};
    return result;
}

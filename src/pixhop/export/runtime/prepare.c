/* From a camera frame to the model's picture. It is all in integers, and gives the same bytes as training does. */
#include <string.h>

#include "model_stages.h"

enum { HEIGHT = MODEL_INPUT_HEIGHT, WIDTH = MODEL_INPUT_WIDTH, CHANNELS = MODEL_INPUT_CHANNELS };
enum { MAX_SIDE = 65535, MAX_PIXELS = 80000000 }; /* within these, no sum overflows */

/* The part of one axis of the frame that is used. */
typedef struct {
    int start, length;
} axis;

typedef struct {
    model_frame frame;
    axis down, across;
} view;

/* Or Y, U and V, which become RGB only once they are resized. */
typedef struct {
    uint32_t red, green, blue;
} colour;

static MODEL_INLINED colour from_565(uint32_t bits)
{
    /* The top bits are repeated below, so that the brightest value becomes 255. */
    const colour pixel = {(bits >> 11) * 33 >> 2, (bits >> 5 & 63) * 65 >> 4, (bits & 31) * 33 >> 2};
    return pixel;
}

static MODEL_INLINED colour from_yuv422(const uint8_t *line, int x)
{
    const colour pixel = {line[2 * x], line[(2 * x & ~3) + 1], line[2 * x | 3]};
    return pixel;
}

static MODEL_INLINED uint32_t luma(colour pixel)
{
    return (19595 * pixel.red + 38470 * pixel.green + 7471 * pixel.blue + 32768) >> 16; /* ITU-R BT.601 */
}

/* Each defines resampled(), which gives one pixel of the picture. */
#if MODEL_AREA
#include "model_area.h"
#else
#include "model_triangle.h"
#endif

static MODEL_INLINED void store(colour pixel, model_format format, uint8_t *out)
{
    if (CHANNELS == 1) {
        out[0] = (uint8_t)(format == MODEL_YUV422 ? pixel.red : luma(pixel));
    } else if (format == MODEL_YUV422) { /* over the full range, as in JPEG */
        const int32_t y = (int32_t)pixel.red * 65536 + 32768;
        const int32_t u = (int32_t)pixel.green - 128, v = (int32_t)pixel.blue - 128;
        out[0] = (uint8_t)model_clipped((y + 91881 * v) >> 16, 255);
        out[1] = (uint8_t)model_clipped((y - 22554 * u - 46802 * v) >> 16, 255);
        out[2] = (uint8_t)model_clipped((y + 116130 * u) >> 16, 255);
    } else {
        out[0] = (uint8_t)pixel.red;
        out[1] = (uint8_t)pixel.green;
        out[2] = (uint8_t)pixel.blue;
    }
}

/* The region of interest, whose edges are in 65536ths of the frame. */
static MODEL_INLINED axis region(int length, uint32_t from, uint32_t to)
{
    axis result = {0, length};
    if (to - from < 65536) {
        const int stop = (int)((to * (uint32_t)length + 32768) >> 16);
        result.start = model_least((int)((from * (uint32_t)length + 32768) >> 16), length - 1);
        result.length = stop > result.start ? stop - result.start : 1;
    }
    return result;
}

static axis middle(axis whole, int wanted)
{
    const int length = wanted < 1 ? 1 : model_least(whole.length, wanted);
    const axis result = {whole.start + (whole.length - length) / 2, length};
    return result;
}

int model_prepare(const model_frame *frame, uint8_t *picture)
{
    const int height = frame->height, width = frame->width;
    const model_format format = frame->format;
    if (frame->pixels == picture)
        return 1;
    if (height < 1 || width < 1 || height > MAX_SIDE || width > MAX_SIDE || height > MAX_PIXELS / width)
        return 0;
    if (!frame->pixels || (unsigned)format > MODEL_YUV422 || (format == MODEL_YUV422 && width % 2))
        return 0;
    const size_t row_bytes = (size_t)width * (format == MODEL_GREY ? 1 : format <= MODEL_BGR ? 3 : 2);
    const axis down = region(height, MODEL_ROI_TOP, MODEL_ROI_BOTTOM);
    const axis across = region(width, MODEL_ROI_LEFT, MODEL_ROI_RIGHT);
    view from = {*frame, down, across};
    if (!frame->stride)
        from.frame.stride = row_bytes;
    if (from.frame.stride < row_bytes)
        return 0;
    if (MODEL_CROP) {
        from.down = middle(down, across.length * HEIGHT / WIDTH);
        from.across = middle(across, down.length * WIDTH / HEIGHT);
    }

    const int fits = from.down.length == HEIGHT && from.across.length == WIDTH;
    from.frame.pixels += (size_t)from.down.start * from.frame.stride;
    for (int y = 0; y < HEIGHT; y++, picture += WIDTH * CHANNELS) {
        if (fits && format == (CHANNELS == 1 ? MODEL_GREY : MODEL_RGB))
            memcpy(picture, from.frame.pixels + (size_t)y * from.frame.stride + from.across.start * CHANNELS,
                   WIDTH * CHANNELS);
        else
            for (int x = 0; x < WIDTH; x++)
                store(resampled(&from, y, x), format, picture + x * CHANNELS);
    }
    return 1;
}

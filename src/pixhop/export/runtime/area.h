/* The resize by area, a part of prepare.c. An output is the mean of the frame under a box that is as wide as the
   coarser of the two grids. Most of a box is whole pixels, which are only added up. */

static MODEL_INLINED void add(colour *sum, colour pixel)
{
    sum->red += pixel.red;
    sum->green += pixel.green;
    sum->blue += pixel.blue;
}

/* The sum of some pixels of one line. */
static MODEL_INLINED colour sum_run(model_format format, const uint8_t *line, int left, int count)
{
    colour sum = {0, 0, 0};
    const uint8_t *at = line + 2 * left, *end = at + 2 * count;
    if (format == MODEL_RGB565_BE) {
        do
            add(&sum, from_565((uint32_t)(at[1] | at[0] << 8)));
        while ((at += 2) != end);
    } else if (format == MODEL_RGB565) {
        do
            add(&sum, from_565((uint32_t)(at[0] | at[1] << 8)));
        while ((at += 2) != end);
    } else if (format == MODEL_YUV422) {
        do
            add(&sum, from_yuv422(line, left++));
        while (--count);
    } else if (format == MODEL_GREY) {
        do
            sum.red += line[left++];
        while (--count);
        sum.green = sum.blue = sum.red;
    } else {
        const int red = format == MODEL_RGB ? 0 : 2;
        at = line + 3 * left;
        do {
            const colour pixel = {at[red], at[1], at[2 - red]};
            add(&sum, pixel);
            at += 3;
        } while (--count);
    }
    return sum;
}

/* Places along an axis are counted so that a pixel of the frame is twice the working size long. */
enum { ROW = 2 * HEIGHT, COLUMN = 2 * WIDTH };

typedef struct {
    uint32_t start, length;
} box;

static MODEL_INLINED box box_at(int output, int length, int outputs)
{
    const int centre = (2 * output + 1) * length, radius = length > outputs ? length : outputs;
    const int start = centre < radius ? 0 : centre - radius, stop = model_least(centre + radius, 2 * outputs * length);
    const box result = {(uint32_t)start, (uint32_t)(stop - start)};
    return result;
}

static MODEL_INLINED uint32_t least(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

/* The sum of some columns, with each row weighted by how much of it lies in the box. It holds up to 128 columns. */
static MODEL_INLINED colour sum_columns(model_format format, const model_frame *frame, box down, int left, int count)
{
    const uint8_t *line = frame->pixels + down.start / ROW * frame->stride;
    colour sum = {0, 0, 0};
    for (uint32_t weight = ROW - down.start % ROW;; weight = ROW, line += frame->stride) {
        const colour run = sum_run(format, line, left, count);
        weight = least(weight, down.length);
        sum.red += weight * run.red;
        sum.green += weight * run.green;
        sum.blue += weight * run.blue;
        if (!(down.length -= weight))
            return sum;
    }
}

static MODEL_APART uint32_t large_mean(uint64_t sum, uint64_t total)
{
    return model_small_quotient(sum + total / 2, total);
}

static MODEL_INLINED colour resampled(const view *from, int y, int x)
{
    const box down = box_at(y, from->down.length, HEIGHT);
    box across = box_at(x, from->across.length, WIDTH);
    const uint64_t total = (uint64_t)down.length * across.length;
    uint64_t red = 0, green = 0, blue = 0;
    do { /* a part of one column, or else whole ones */
        const uint32_t weight = least(across.length, COLUMN - across.start % COLUMN);
        const uint32_t count = weight < COLUMN ? 1 : least(across.length / COLUMN, 128);
        const int left = from->across.start + (int)(across.start / COLUMN);
        colour sum;
        if (from->frame.format == MODEL_RGB565_BE) /* the slowest formats get loops of their own */
            sum = sum_columns(MODEL_RGB565_BE, &from->frame, down, left, (int)count);
        else if (from->frame.format == MODEL_RGB565)
            sum = sum_columns(MODEL_RGB565, &from->frame, down, left, (int)count);
        else
            sum = sum_columns(from->frame.format, &from->frame, down, left, (int)count);
        red += (uint64_t)weight * sum.red;
        green += (uint64_t)weight * sum.green;
        blue += (uint64_t)weight * sum.blue;
        across.start += count * weight;
        across.length -= count * weight;
    } while (across.length);
    if (total >> 24) { /* a frame of more than four million pixels */
        const colour mean = {large_mean(red, total), large_mean(green, total), large_mean(blue, total)};
        return mean;
    }
    const uint32_t n = (uint32_t)total;
    const colour mean = {((uint32_t)red + n / 2) / n, ((uint32_t)green + n / 2) / n, ((uint32_t)blue + n / 2) / n};
    return mean;
}

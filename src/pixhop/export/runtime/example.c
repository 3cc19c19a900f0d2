/* Runs the self-test, and then classifies one frame. Copy it as the start of your own program. */
#include <stdio.h>

#include "model.h"

enum { WIDTH = 64, HEIGHT = 48 };

static void capture(uint8_t *pixels)
{
    for (int at = 0; at < WIDTH * HEIGHT; at++)
        pixels[at] = (uint8_t)(at % WIDTH * 4); /* a ramp stands in for your camera */
}

int main(void)
{
    static model_work work; /* static, as a small stack has no room for it */
    static uint8_t pixels[WIDTH * HEIGHT];

    const int failures = model_selftest(&work);
    printf("self-test %s\n", failures ? "FAILED" : "passed");

    capture(pixels);
    const model_frame frame = {pixels, WIDTH, HEIGHT, 0, MODEL_GREY};
    const int label = model_classify(&frame, &work);
    if (label >= 0)
        printf("%s (%d%%)\n", model_class_name(label), (int)(100 * work.probabilities[label] + 0.5f));
    return failures || label < 0;
}

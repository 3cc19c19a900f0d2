/* The program behind --verify: prepared pictures in from one file, and a record for each out to another. */
#include <stdio.h>
#include <time.h>

#include "model.h"

enum { BATCH = 32, PIXELS = MODEL_INPUT_HEIGHT * MODEL_INPUT_WIDTH * MODEL_INPUT_CHANNELS };

int main(int argc, char **argv)
{
    static model_work work;
    static uint8_t pictures[BATCH][PIXELS];
    static struct {
        int32_t label;
        float probabilities[MODEL_CLASSES];
    } answers[BATCH];

    FILE *in = argc == 3 ? fopen(argv[1], "rb") : NULL, *out = in ? fopen(argv[2], "wb") : NULL;
    if (!out || model_selftest(&work)) {
        fputs(out ? "the self-test failed\n" : "cannot open its files\n", stderr);
        return 1;
    }
    clock_t ticks = 0;
    for (size_t count; (count = fread(pictures, PIXELS, BATCH, in)) > 0;) {
        const clock_t start = clock();
        for (size_t at = 0; at < count; at++) {
            const model_frame frame = {pictures[at], MODEL_INPUT_WIDTH, MODEL_INPUT_HEIGHT, 0,
                                       MODEL_INPUT_CHANNELS == 1 ? MODEL_GREY : MODEL_RGB};
            answers[at].label = model_classify(&frame, &work);
            for (int label = 0; label < MODEL_CLASSES; label++)
                answers[at].probabilities[label] = work.probabilities[label];
        }
        ticks += clock() - start;
        fwrite(answers, sizeof *answers, count, out);
    }
    printf("%f\n", (double)ticks / CLOCKS_PER_SEC);
    return fclose(in) || fclose(out);
}

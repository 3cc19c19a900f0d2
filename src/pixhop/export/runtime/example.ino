// Runs the self-test, and then classifies a frame every second. Save a copy as the start of your own sketch.
#include <model.h>

const int WIDTH = 64, HEIGHT = 48;

static model_work work;
static uint8_t pixels[WIDTH * HEIGHT];

static void capture()
{
    for (int at = 0; at < WIDTH * HEIGHT; at++)
        pixels[at] = (uint8_t)(at % WIDTH * 4); // a ramp stands in for your camera
}

void setup()
{
    Serial.begin(115200);
    while (!Serial) {
    }
    Serial.println(model_selftest(&work) ? "self-test FAILED" : "self-test passed");
}

void loop()
{
    capture();
    const model_frame frame = {pixels, WIDTH, HEIGHT, 0, MODEL_GREY};
    const int label = model_classify(&frame, &work);
    if (label >= 0) {
        Serial.print(model_class_name(label));
        Serial.print(" ");
        Serial.println(work.probabilities[label]);
    }
    delay(1000);
}

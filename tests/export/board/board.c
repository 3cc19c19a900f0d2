/* A whole firmware with no operating system and no heap. It prints the size of the work buffer, the stack that
   the model's ENTRY used, the self-test's failures, and the timer's ticks for two frames. */
#include <string.h>

#include "model.h"

#define FPU_ACCESS (*(volatile uint32_t *)0xE000ED88)
#define CONFIGURATION (*(volatile uint32_t *)0xE000ED14)
#define TIMER ((volatile uint32_t *)0x40000000) /* control, value, reload; it counts down */

enum { WRITE = 0x04, EXIT = 0x18, FINISHED = 0x20026, FAILED = 0x20023, PAINTED_WORDS = 1024 };

static model_work work;
static uint8_t pixels[320 * 240 * 2 + sizeof work.picture];
static uint32_t deepest;

static void ask_host(int operation, const void *argument)
{
    __asm__ volatile("mov r0, %0; mov r1, %1; bkpt 0xAB" : : "r"(operation), "r"(argument) : "r0", "r1", "memory");
}

static void print(uint32_t number)
{
    char text[12] = {[10] = '\n'}, *at = text + 10;
    do
        *--at = (char)('0' + number % 10);
    while (number /= 10);
    ask_host(WRITE, at);
}

__attribute__((noinline)) static uint32_t ticks_for(const model_frame *frame)
{
    volatile uint32_t *top;
    __asm__ volatile("mov %0, sp" : "=r"(top));
    for (int word = 1; word <= PAINTED_WORDS; word++)
        top[-word] = 0xDEADBEEF;
    TIMER[1] = TIMER[2] = UINT32_MAX;
    TIMER[0] = 1;
    ENTRY(frame, &work);
    const uint32_t ticks = UINT32_MAX - TIMER[1];
    uint32_t words = PAINTED_WORDS;
    while (*(top - words) == 0xDEADBEEF)
        words--;
    deepest = 4 * words > deepest ? 4 * words : deepest;
    return ticks;
}

__attribute__((noinline)) static void measure(void)
{
    for (size_t at = 0; at < sizeof pixels; at++)
        pixels[at] = (uint8_t)(at * at * 2654435761u >> 24);
    memset(&work, 0xFF, sizeof work);
    const model_format format = MODEL_INPUT_CHANNELS == 1 ? MODEL_GREY : MODEL_RGB;
    const model_frame fitting = {pixels, MODEL_INPUT_WIDTH, MODEL_INPUT_HEIGHT, 0, format};
    const model_frame camera = {pixels, 320, 240, 0, MODEL_RGB565_BE};
    const uint32_t fitting_ticks = ticks_for(&fitting), camera_ticks = ticks_for(&camera);
    print(sizeof work);
    print(deepest);
    print((uint32_t)model_selftest(&work));
    print(fitting_ticks);
    print(camera_ticks);
}

static void reset(void)
{
#ifdef __ARM_FP
    FPU_ACCESS |= 0xF << 20;
#elif !defined(__ARM_FEATURE_UNALIGNED)
    CONFIGURATION |= 1 << 3; /* the board is an M4, and this makes it trap an unaligned access as an M0+ does */
#endif
    __asm__ volatile("dsb; isb");
    measure();
    ask_host(EXIT, (void *)FINISHED);
}

static void fault(void)
{
    ask_host(EXIT, (void *)FAILED);
}

extern char stack_top;
__attribute__((section(".vectors"), used)) static const void *const vectors[] = {&stack_top, reset, fault, fault};

/* The hot loop: the sums of a tile of four windows, for some filters. The plain loop at the end defines the result, and
   MODEL_PLAIN asks for it on any processor. Each form has two functions:

   put()       stores a group of four taps of one window in the tile, as its loop reads them. It is given taps 0 and 2
               as the halves of one word, and taps 1 and 3 as those of another.
   multiply()  fills sums[MODEL_SUM(filter, window)] from the tile's groups. */

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "this model's tables are laid out for a little-endian chip"
#endif

#if MODEL_AVX2
#include "model_avx2.h"

#elif !defined(MODEL_PLAIN) && defined(__ARM_NEON)
/* A vector is four taps of the four windows. Taps are below 128, so they can pass for signed bytes. */
#include <arm_neon.h>

static MODEL_INLINED void put(uint32_t *tile, int group, int window, uint32_t even, uint32_t odd)
{
    tile[4 * group + window] = even | odd << 8;
}

static MODEL_APART void multiply(const uint32_t *tile, int groups, const int32_t *filters, int32_t *sums, int count)
{
    for (; count--; sums += 4) {
        const int32x4_t bias = vdupq_n_s32(*filters++);
        int32x4_t low = vdupq_n_s32(0), high = low;
        for (int group = 0; group < groups; group++) {
            const int8x16_t taps = vreinterpretq_s8_u32(vld1q_u32(tile + 4 * group));
            const int8x8_t weights = vreinterpret_s8_s32(vld1_dup_s32(filters++));
            low = vpadalq_s16(low, vmull_s8(vget_low_s8(taps), weights));
            high = vpadalq_s16(high, vmull_s8(vget_high_s8(taps), weights));
        }
        const int32x4x2_t halves = vuzpq_s32(low, high);
        vst1q_s32(sums, vaddq_s32(bias, vaddq_s32(halves.val[0], halves.val[1])));
    }
}

#elif !defined(MODEL_PLAIN) && defined(__GNUC__) && defined(__thumb2__) && defined(__ARM_FEATURE_SIMD32)
/* Arm's DSP extension (Cortex-M4, M7, M33). SMLAD adds two products of halfwords. Taps are widened once for all
   filters, and weights once for four windows, so sixteen products take thirteen instructions. */

static MODEL_INLINED void put(uint32_t *tile, int group, int window, uint32_t even, uint32_t odd)
{
    tile[8 * group + 2 * window] = even;
    tile[8 * group + 2 * window + 1] = odd;
}

#define UNUSED __attribute__((unused))
__attribute__((naked, noinline)) static void multiply(UNUSED const uint32_t *tile, UNUSED int groups,
                                                      UNUSED const int32_t *filters, UNUSED int32_t *sums,
                                                      UNUSED int count)
{
    __asm__(".syntax unified\n"
            "   push  {r4-r8, r10, r11, lr}\n"
            "   ldr   r6, [sp, #32]\n"
            "   add   r6, r3, r6, lsl #4\n" /* the end of the sums */
            "   negs  r4, r1\n"
            "   and   r4, r4, #3\n" /* the loop has four copies of 52 bytes, and the first turn skips this many */
            "   movs  r5, #52\n"
            "   adr   r7, 2f\n"
            "   mla   r4, r4, r5, r7\n"
            "   orr   r4, r4, #1\n"
            "   add   r1, r0, r1, lsl #5\n" /* the end of the tile */
            "   push  {r0, r3, r4, r6}\n"
            "1: ldr   r8, [r2], #4\n" /* the four sums start from the bias */
            "   mov   r10, r8\n"
            "   mov   r11, r8\n"
            "   mov   r12, r8\n"
            "   bx    r4\n"
            "   .balign 4\n"
            "2: .rept 4\n"
            "   ldr   lr, [r2], #4\n"
            "   sxtb16 r3, lr\n"
            "   sxtb16 lr, lr, ror #8\n"
            "   ldm.w r0!, {r4-r7}\n"
            "   smlad r8, r4, r3, r8\n"
            "   smlad r8, r5, lr, r8\n"
            "   smlad r10, r6, r3, r10\n"
            "   smlad r10, r7, lr, r10\n"
            "   ldm.w r0!, {r4-r7}\n"
            "   smlad r11, r4, r3, r11\n"
            "   smlad r11, r5, lr, r11\n"
            "   smlad r12, r6, r3, r12\n"
            "   smlad r12, r7, lr, r12\n"
            "   .endr\n"
            "   cmp   r0, r1\n"
            "   bne   2b\n"
            "   ldm   sp, {r0, r3, r4, r6}\n"
            "   stm   r3!, {r8, r10, r11, r12}\n"
            "   str   r3, [sp, #4]\n"
            "   cmp   r3, r6\n"
            "   bne   1b\n"
            "   add   sp, #16\n"
            "   pop   {r4-r8, r10, r11, pc}\n");
}

#elif !defined(MODEL_PLAIN) && defined(__GNUC__) && defined(__thumb__)
/* Any other Thumb core (Cortex-M0+, M3, M23). The top half of (a + b << 16) * (v + w << 16) is a * w + b * v, so one
   multiplication gives two products. Nothing may borrow from that half, so 128 is added to each weight, and 128 times
   the sum of the taps is taken off afterwards. */

static MODEL_INLINED void put(uint32_t *tile, int group, int window, uint32_t even, uint32_t odd)
{
    tile[8 * group + 2 * window] = odd << 16 | odd >> 16;
    tile[8 * group + 2 * window + 1] = even << 16 | even >> 16;
}

#define UNUSED __attribute__((unused))
__attribute__((naked, noinline)) static void multiply_raised(UNUSED const uint32_t *tile, UNUSED const uint32_t *end,
                                                             UNUSED const int32_t *filters, UNUSED int32_t *sums,
                                                             UNUSED const int32_t *sums_end)
{
    __asm__(".syntax unified\n"
            "   push  {r4-r7, lr}\n"
            "   mov   r4, r8\n"
            "   mov   r5, r10\n"
            "   mov   r6, r11\n"
            "   push  {r0, r3-r6}\n"
            "   mov   r12, r1\n"
            "   ldr   r6, =0x00ff00ff\n"
            "   ldr   r7, =0x80808080\n"
            "1: ldr   r0, [sp]\n"
            "   ldm   r2!, {r1}\n" /* the four sums start from the bias */
            "   .irp  sum, r8, r10, r11, lr\n"
            "   mov   \\sum, r1\n"
            "   .endr\n"
            "2: ldm   r2!, {r1}\n"
            "   eors  r1, r7\n"
            "   lsrs  r3, r1, #8\n"
            "   ands  r1, r6\n"
            "   ands  r3, r6\n"
            "   .irp  sum, r8, r10, r11, lr\n"
            "   ldm   r0!, {r4, r5}\n"
            "   muls  r4, r3, r4\n"
            "   muls  r5, r1, r5\n"
            "   lsrs  r4, r4, #16\n"
            "   lsrs  r5, r5, #16\n"
            "   add   \\sum, r4\n"
            "   add   \\sum, r5\n"
            "   .endr\n"
            "   cmp   r0, r12\n"
            "   bne   2b\n"
            "   ldr   r3, [sp, #4]\n"
            "   mov   r0, r8\n"
            "   mov   r1, r10\n"
            "   mov   r4, r11\n"
            "   mov   r5, lr\n"
            "   stm   r3!, {r0, r1, r4, r5}\n"
            "   str   r3, [sp, #4]\n"
            "   ldr   r0, [sp, #40]\n"
            "   cmp   r3, r0\n"
            "   bne   1b\n"
            "   pop   {r0, r3-r6}\n"
            "   mov   r8, r4\n"
            "   mov   r10, r5\n"
            "   mov   r11, r6\n"
            "   pop   {r4-r7, pc}\n"
            "   .ltorg\n");
}

static MODEL_APART void multiply(const uint32_t *tile, int groups, const int32_t *filters, int32_t *sums, int count)
{
    multiply_raised(tile, tile + 8 * groups, filters, sums, sums + 4 * count);
    for (int window = 0; window < 4; window++, tile += 2, sums++) {
        int32_t total = 0;
        int at = 8 * groups;
        do {
            at -= 8;
            total += (int32_t)((tile[at] + tile[at + 1]) * 0x10001 >> 16);
        } while (at);
        at = 4 * count;
        do {
            at -= 4;
            sums[at] -= 128 * total;
        } while (at);
    }
}

#else

static MODEL_INLINED void put(uint32_t *tile, int group, int window, uint32_t even, uint32_t odd)
{
    tile[4 * group + window] = even | odd << 8;
}

static MODEL_APART void multiply(const uint32_t *tile, int groups, const int32_t *filters, int32_t *sums, int count)
{
    for (; count--; sums += 4) {
        int32_t own[4] = {*filters, *filters, *filters, *filters};
        filters++;
        for (int group = 0; group < groups; group++, filters++) {
            const uint8_t *taps = (const uint8_t *)(tile + 4 * group);
            MODEL_UNROLLED for (int tap = 0; tap < 4; tap++)
                MODEL_UNROLLED for (int window = 0; window < 4; window++)
                    own[window] += taps[4 * window + tap] * MODEL_WEIGHT(filters, tap);
        }
        MODEL_UNROLLED for (int window = 0; window < 4; window++)
            sums[window] = own[window];
    }
}

#endif

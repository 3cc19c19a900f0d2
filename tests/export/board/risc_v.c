/* Exits with the number of the self-test's failures. */
#include "model.h"

void _start(void);

void _start(void)
{
    model_work work;
    __asm__ volatile("mv a0, %0; li a7, 93; ecall" : : "r"(model_selftest(&work)) : "a0", "a7");
}

/* The worst window of a map of distances. */
#include "model_stages.h"

/* The sum around one value of a row, weighted 1, 2, 1. The edges repeat. */
static MODEL_INLINED int32_t across(const uint8_t *row, int x, int columns)
{
    return row[x - (x > 0)] + 2 * row[x] + row[x + (x < columns - 1)];
}

int model_find_worst(const model_detector *detector, model_work *work)
{
    const int rows = detector->rows, columns = detector->columns;
    work->score = -1;
    for (int y = 0; y < rows; y++) {
        const uint8_t *row = work->features + y * columns;
        const uint8_t *above = y > 0 ? row - columns : row, *below = y < rows - 1 ? row + columns : row;
        for (int x = 0; x < columns; x++) {
            const int32_t score = across(above, x, columns) + 2 * across(row, x, columns) + across(below, x, columns);
            if (score > work->score) {
                work->score = score;
                work->x = detector->first + detector->step * x;
                work->y = detector->first + detector->step * y;
            }
        }
    }
    return work->score > MODEL_THRESHOLD ? MODEL_ANOMALY : MODEL_GOOD;
}

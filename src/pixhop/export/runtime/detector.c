/* The worst window of a map of distances. */
#include "model_stages.h"

/* The weighted mean around one place, in sixteenths. Places beyond the edge count as usual. */
static int32_t window(const model_detector *detector, const uint8_t *distances, int y, int x)
{
    const int reach = detector->reach;
    int32_t sum = 0;
    for (int row = y - reach; row <= y + reach; row++)
        for (int column = x - reach; column <= x + reach; column++) {
            const int inside = row >= 0 && row < detector->rows && column >= 0 && column < detector->columns;
            const int32_t distance = inside ? distances[row * detector->columns + column] : detector->usual;
            sum += distance * detector->weights[row - y + reach] * detector->weights[column - x + reach];
        }
    return sum >> detector->shift;
}

int model_find_worst(const model_detector *detector, model_work *work)
{
    work->score = -1;
    for (int y = 0; y < detector->rows; y++) {
        for (int x = 0; x < detector->columns; x++) {
            const int32_t score = window(detector, work->features, y, x);
            if (score > work->score) {
                work->score = score;
                work->x = detector->first + detector->step * x;
                work->y = detector->first + detector->step * y;
            }
        }
    }
    return work->score > MODEL_THRESHOLD ? MODEL_ANOMALY : MODEL_GOOD;
}

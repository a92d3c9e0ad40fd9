// LGO of patches, a thread block to each. Needs THREADS, SIZE, CELL, BINS, EDGE, FLAT, CLIP and EPSILON.
// A thread gathers one bin of one cell, so nothing is atomic and every run gives the same bits.

constexpr int SIDE = SIZE - 2, CELLS = SIDE / CELL, VALUES = CELLS * CELLS * BINS;

__device__ inline float clamped(float value) { return fminf(fmaxf(value, 0.0f), 1.0f); }

__device__ inline float inverse_norm(const float* values, float scale, float clip) {
    float energy = EPSILON;
    for (int i = 0; i < VALUES; ++i) {
        const float value = fminf(values[i] * scale, clip);
        energy += value * value;
    }
    return rsqrtf(energy);
}

extern "C" __global__ void __launch_bounds__(THREADS)
lgo(const float* __restrict__ patches, float* __restrict__ descriptors) {
    __shared__ float2 votes[SIDE * SIDE];  // the position among the bins, and the weight
    __shared__ float counts[VALUES], smoothed[VALUES];
    const long long patch = blockIdx.x;

    for (int i = threadIdx.x; i < SIDE * SIDE; i += THREADS) {
        const float* above = patches + patch * SIZE * SIZE + i / SIDE * SIZE + i % SIDE;
        const float *here = above + SIZE, *below = here + SIZE;
        const float dx = (above[2] - above[0]) + 2 * (here[2] - here[0]) + (below[2] - below[0]);
        const float dy = (below[0] - above[0]) + 2 * (below[1] - above[1]) + (below[2] - above[2]);
        const float square = dx * dx + dy * dy;
        votes[i] = make_float2(BINS * (atan2f(dy, dx) * 0.159154943f + 0.5f), square / (square + FLAT * FLAT));
    }
    __syncthreads();

    for (int i = threadIdx.x; i < VALUES; i += THREADS) {
        const float2* corner = votes + (i / BINS / CELLS * SIDE + i / BINS % CELLS) * CELL;
        float count = 0;
        for (int pixel = 0; pixel < CELL * CELL; ++pixel) {
            const float2 vote = corner[pixel / CELL * SIDE + pixel % CELL];
            const float away = fabsf(vote.x - (i % BINS + 0.5f));
            count += vote.y * clamped(0.5f + (0.5f - fminf(away, BINS - away)) / (2 * EDGE));
        }
        counts[i] = count;
    }
    __syncthreads();

    for (int i = threadIdx.x; i < VALUES; i += THREADS) {
        const int row = i / BINS / CELLS, column = i / BINS % CELLS, bin = i % BINS;
        float sum = 0;
        for (int y = max(row - 1, 0); y <= min(row + 1, CELLS - 1); ++y)
            for (int x = max(column - 1, 0); x <= min(column + 1, CELLS - 1); ++x) {
                const float* cell = counts + (y * CELLS + x) * BINS;
                const float around = cell[(bin + BINS - 1) % BINS] + 2 * cell[bin] + cell[(bin + 1) % BINS];
                sum += (y == row ? 2 : 1) * (x == column ? 2 : 1) * around;
            }
        smoothed[i] = sum;
    }
    __syncthreads();

    const float scale = inverse_norm(smoothed, 1.0f, 1e18f), rescale = inverse_norm(smoothed, scale, CLIP);
    for (int i = threadIdx.x; i < VALUES; i += THREADS)
        descriptors[patch * VALUES + i] = fminf(smoothed[i] * scale, CLIP) * rescale;
}

// HOG of patches, a thread block to each, from pixels to the normalised descriptor in one pass.
// Needs PIXEL, CELL, BLOCK, EPSILON, CLIP and SHARED_FLOATS, and what votes.cuh needs.
// SHARED_FLOATS is 0 for a patch whose histograms are too many for shared memory; they go to `overflow`.
#include "votes.cuh"

using uint8 = unsigned char;

constexpr int BLOCK_ROW = BLOCK * BINS, DEPTH = BLOCK * BLOCK_ROW;

__device__ inline float warp_sum(float value) {
    for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(0xffffffff, value, step);
    return value;
}

extern "C" __global__ void __launch_bounds__(THREADS, 4)
hog(const PIXEL* __restrict__ patches, long long height, long long width, const float* __restrict__ tones,
    float* overflow, float* __restrict__ descriptors) {
    __shared__ float resident[SHARED_FLOATS ? SHARED_FLOATS : 1];
    const long long patch = blockIdx.x;
    const int rows = (int)height / CELL, columns = (int)width / CELL;
    float* histograms = SHARED_FLOATS ? resident : overflow + patch * rows * columns * BINS;
    vote(patches + patch * height * width, (int)height, (int)width, tones, CELL, Region{0, 0, rows, columns},
         histograms);

    // A warp to each block of cells.
    const int across = columns - BLOCK + 1, blocks = (rows - BLOCK + 1) * across, lane = threadIdx.x % 32;
    for (int block = threadIdx.x / 32; block < blocks; block += THREADS / 32) {
        const float* corner = histograms + (block / across * columns + block % across) * BINS;
        const auto value = [&](int i) { return corner[i / BLOCK_ROW * columns * BINS + i % BLOCK_ROW]; };
        float energy = 0, clipped_energy = 0;
        for (int i = lane; i < DEPTH; i += 32) energy += value(i) * value(i);
        const float scale = rsqrtf(warp_sum(energy) + EPSILON);
        for (int i = lane; i < DEPTH; i += 32) {
            const float clipped = fminf(value(i) * scale, CLIP);
            clipped_energy += clipped * clipped;
        }
        const float rescale = rsqrtf(warp_sum(clipped_energy) + EPSILON);
        float* out = descriptors + (patch * blocks + block) * DEPTH;
        for (int i = lane; i < DEPTH; i += 32) out[i] = fminf(value(i) * scale, CLIP) * rescale;
    }
}

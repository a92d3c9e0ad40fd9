// Sites, a thread to each block of pixels. Needs THREADS, BLOCK, STEP_MM, BEHIND_MM, RING and CLEAR.
#include "ragged.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
sites(const float* __restrict__ values, const long long* __restrict__ layout, const float* __restrict__ lenses,
      const long long* __restrict__ grids, long long frames, const float* __restrict__ ring, long long count,
      float* __restrict__ depths) {
    const long long index = (long long)blockIdx.x * THREADS + threadIdx.x;
    if (index >= count) return;
    const int frame = owner_of(index, grids, (int)frames, 3);
    const Image map = ((const Image*)layout)[frame], grid = ((const Image*)grids)[frame];
    const int within = (int)(index - grid.offset), width = (int)map.width;
    const int row = within / (int)grid.width, column = within % (int)grid.width;
    const float* image = values + map.offset;
    float z = image[(row * width + column) * BLOCK];
#pragma unroll
    for (int i = 1; i < BLOCK * BLOCK; ++i)
        z = fminf(z, image[(row * BLOCK + i / BLOCK) * width + column * BLOCK + i % BLOCK]);
    const float scale = lenses[4 * frame] / z;
    const int stride = max((int)(STEP_MM / BLOCK * scale + 0.5f), 1);
    if (scale == 0 || row % stride || column % stride) return;
    int clear = 0;
    for (int point = 0; point < RING; ++point) {
        const float x = (column + 0.5f) * BLOCK + ring[2 * point] * scale;
        const float y = (row + 0.5f) * BLOCK + ring[2 * point + 1] * scale;
        const bool inside = x >= 0 && x < width && y >= 0 && y < map.height;
        clear += !inside || image[(int)y * width + (int)x] > z + BEHIND_MM;
    }
    if (clear >= CLEAR) depths[index] = z;
}

// Dense cell histograms of every level of every photo in one launch. A thread block votes a square tile of
// cells and the ring around it into shared memory, and writes the tile out normalised.
// Needs TILE, OCTAVES, MARGIN, ENERGY_FLOOR and CLIP, and what votes.cuh needs.
#include "ragged.cuh"
#include "votes.cuh"

constexpr int SIDE = TILE + 2;

extern "C" __global__ void __launch_bounds__(THREADS, 4)
cells(const unsigned char* __restrict__ pixels, const long long* __restrict__ layout,
      const float* __restrict__ tones, const long long* __restrict__ levels,
      const long long* __restrict__ first_tiles, long long level_count, float* __restrict__ planes,
      long long plane_length) {
    __shared__ float histograms[SIDE * SIDE * BINS], energy[SIDE * SIDE];
    const int index = owner_of(blockIdx.x, first_tiles, (int)level_count, 1);
    const Level level = ((const Level*)levels)[index];
    const Image image = ((const Image*)layout)[level.photo * OCTAVES + level.octave];
    const int tile = blockIdx.x - (int)first_tiles[index], across = ((int)level.columns + TILE - 1) / TILE;
    const int top = tile / across * TILE, left = tile % across * TILE, cell = (int)level.cell;
    vote(pixels + image.offset, (int)image.height, (int)image.width, tones, cell,
         Region{top - 1, left - 1, SIDE, SIDE}, histograms);

    for (int i = threadIdx.x; i < SIDE * SIDE; i += THREADS) {
        float sum = 0;
        for (int bin = 0; bin < BINS; ++bin) sum += histograms[i * BINS + bin] * histograms[i * BINS + bin];
        energy[i] = sum;
    }
    __syncthreads();

    // Scaling the floor by the cell's area, squared, is the same as taking histograms per pixel.
    const float least = ENERGY_FLOOR * (cell * cell) * (cell * cell);
    for (int i = threadIdx.x; i < TILE * TILE; i += THREADS) {
        const int y = i / TILE, x = i % TILE;
        if (top + y >= level.rows || left + x >= level.columns) continue;
        float around = least;
        for (int k = 0; k < 9; ++k) around += energy[(y + k / 3) * SIDE + x + k % 3];
        const float scale = rsqrtf(around), *histogram = histograms + ((y + 1) * SIDE + x + 1) * BINS;
        float* out = planes + level.start + (top + y + MARGIN) * level.pitch + left + x + MARGIN;
        for (int bin = 0; bin < BINS; ++bin) out[bin * plane_length] = fminf(histogram[bin] * scale, CLIP);
    }
}

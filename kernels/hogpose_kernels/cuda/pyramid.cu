// Every octave of every photo in one launch. A thread block takes a square tile of a photo all the way down
// to one pixel, in shared memory. Needs THREADS, OCTAVES and TILE, which is 2 to the power of OCTAVES - 1.
#include "ragged.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
pyramid(unsigned char* pixels, const long long* __restrict__ layout,
        const long long* __restrict__ first_tiles, long long photos) {
    __shared__ unsigned char halved[2][TILE * TILE / 4];
    const int photo = owner_of(blockIdx.x, first_tiles, (int)photos, 1);
    const Image* images = (const Image*)layout + (long long)photo * OCTAVES;
    const int tile = blockIdx.x - (int)first_tiles[photo], across = ((int)images[0].width + TILE - 1) / TILE;
    const int tile_y = tile / across, tile_x = tile % across;

    const unsigned char* source = pixels + images[0].offset + (tile_y * images[0].width + tile_x) * TILE;
    long long pitch = images[0].width;
#pragma unroll
    for (int octave = 1; octave < OCTAVES; ++octave) {
        const int side = TILE >> octave;
        const Image finer = images[octave - 1], image = images[octave];
        // The last row and column of the finer image, counted from this tile's corner.
        const int last_y = (int)finer.height - 1 - tile_y * 2 * side;
        const int last_x = (int)finer.width - 1 - tile_x * 2 * side;
        for (int i = threadIdx.x; i < side * side; i += THREADS) {
            const int y = i / side, x = i % side;
            if (2 * y > last_y || 2 * x > last_x) continue;
            const unsigned char* upper = source + 2 * y * pitch;
            const unsigned char* lower = source + min(2 * y + 1, last_y) * pitch;
            const int next = min(2 * x + 1, last_x);
            const unsigned char mean = (upper[2 * x] + upper[next] + lower[2 * x] + lower[next] + 2) >> 2;
            halved[octave % 2][i] = mean;
            pixels[image.offset + (tile_y * side + y) * image.width + tile_x * side + x] = mean;
        }
        __syncthreads();
        source = halved[octave % 2];
        pitch = side;
    }
}

// The pooled Laplacian of a Gaussian, a thread block to each patch. Needs THREADS, SIZE, POOL and REACH.
// A thread makes one output. It filters each row that it needs across once, and keeps the sums in registers.

constexpr int TAPS = 2 * REACH + 1, SIDE = SIZE / POOL, SPAN = POOL + 2 * REACH;

extern "C" __global__ void __launch_bounds__(THREADS, 1)
laplacian(const float* __restrict__ patches, const float* __restrict__ taps, float* __restrict__ descriptors) {
    const long long patch = blockIdx.x;
    const float *bell = taps, *bend = taps + TAPS;
    for (int i = threadIdx.x; i < SIDE * SIDE; i += THREADS) {
        const int top = i / SIDE * POOL - REACH, left = i % SIDE * POOL - REACH;
        float responses[POOL][POOL] = {};
#pragma unroll
        for (int y = 0; y < SPAN; ++y) {
            const float* row = patches + (patch * SIZE + min(max(top + y, 0), SIZE - 1)) * SIZE;
            float pixels[SPAN];
#pragma unroll
            for (int x = 0; x < SPAN; ++x) pixels[x] = row[min(max(left + x, 0), SIZE - 1)];
#pragma unroll
            for (int x = 0; x < POOL; ++x) {
                float smooth = 0, curved = 0;
#pragma unroll
                for (int tap = 0; tap < TAPS; ++tap) {
                    smooth += bell[tap] * pixels[x + tap];
                    curved += bend[tap] * pixels[x + tap];
                }
#pragma unroll
                for (int own = 0; own < POOL; ++own)
                    if (y >= own && y - own < TAPS)
                        responses[own][x] += bend[y - own] * smooth + bell[y - own] * curved;
            }
        }
        float sum = 0;
#pragma unroll
        for (int k = 0; k < POOL * POOL; ++k) sum += fabsf(responses[k / POOL][k % POOL]);
        descriptors[patch * SIDE * SIDE + i] = sum / (POOL * POOL);
    }
}

// Gamma, gradients and trilinear voting, fused: pixels are read once and histograms are all that is kept.
// Needs THREADS, BINS and SIGNED.
//
// A thread walks down one column of pixels and votes into histograms of its own in shared memory, one for
// the row of cells above and one for the row below. That takes no atomics and causes no bank conflicts.
// When a row of cells is complete, the block pools its columns.

// The direction of a gradient, as a fraction of the span; the arctangent is good to 2e-6 radians.
__device__ inline float turns(float dx, float dy) {
    const float ax = fabsf(dx), ay = fabsf(dy);
    const float ratio = __fdividef(fminf(ax, ay), fmaxf(fmaxf(ax, ay), 1e-30f)), square = ratio * ratio;
    const float series =
        (((-0.01172120f * square + 0.05265332f) * square - 0.11643287f) * square + 0.19354346f) * square;
    float half_turns = ((series - 0.33262347f) * square + 0.99997726f) * ratio * 0.318309886f;
    if (ax < ay) half_turns = 0.5f - half_turns;
    if (dx < 0) half_turns = 1 - half_turns;
    const float fraction = SIGNED ? 0.5f * half_turns : half_turns;
    return dy < 0 ? 1 - fraction : fraction;
}

__device__ inline float intensity(unsigned char level, const float* tones) { return tones[level]; }
__device__ inline float intensity(float already, const float*) { return already; }

// A rectangle of cells. It may pass the edges of the image, where its histograms are zero.
struct Region {
    int top, left, rows, columns;
};

// The first pixel after the centre of cell `index - 1`, or the one on that centre.
__device__ inline int band_start(int index, int cell) { return index * cell - (cell + 1) / 2; }

// Fills histograms[rows][columns][BINS]. The whole block must call it, and may read the result at once.
template <typename Pixel>
__device__ inline void vote(const Pixel* __restrict__ image, int height, int width,
                            const float* __restrict__ tones, int cell, Region region, float* histograms) {
    __shared__ float2 shares[BINS][THREADS];  // x for the cells above, y for those below
    const int thread = threadIdx.x;
    const float inverse = 1.0f / cell, offset = cell % 2 ? 0.0f : 0.5f;
    const int top = max(region.top, 0), bottom = min(region.top + region.rows, height / cell);
    const int left = max(region.left, 0), right = min(region.left + region.columns, width / cell);
    const int x_end = min(band_start(right + 1, cell), width);

    for (int i = thread; i < region.rows * region.columns * BINS; i += THREADS) histograms[i] = 0;

    for (int strip = max(band_start(left, cell), 0); strip < x_end; strip += THREADS) {
        const int strip_end = min(strip + THREADS, x_end), x = min(strip + thread, width - 1);
        const int before = x > 0 ? -1 : 0, after = x < width - 1 ? 1 : 0;
        const int first_cell = max((strip + (cell + 1) / 2) / cell - 1, left);
        const int last_cell = min((strip_end - 1 + (cell + 1) / 2) / cell, right - 1);
        int y = max(band_start(top, cell), 0);
        const Pixel* pixel = image + (long long)y * width + x;
        float above = intensity(pixel[y > 0 ? -width : 0], tones), here = intensity(*pixel, tones);
        for (int bin = 0; bin < BINS; ++bin) shares[bin][thread] = make_float2(0, 0);

        for (int band = top; band <= bottom; ++band) {
            const int band_top = band_start(band, cell), band_end = min(band_top + cell, height);
#pragma unroll 2
            for (; y < band_end; ++y, pixel += width) {
                const float below = intensity(pixel[y < height - 1 ? width : 0], tones);
                const float dx = intensity(pixel[after], tones) - intensity(pixel[before], tones);
                const float dy = below - above;
                above = here;
                here = below;
                const float square = dx * dx + dy * dy, magnitude = square * rsqrtf(fmaxf(square, 1e-30f));
                const float position = turns(dx, dy) * BINS;
                const int bin = min((int)position, BINS - 1), next = bin == BINS - 1 ? 0 : bin + 1;
                const float lower = magnitude * ((y - band_top + offset) * inverse);
                const float upper = magnitude - lower, onward = position - bin;
                const float2 own = shares[bin][thread], other = shares[next][thread];
                shares[bin][thread] = make_float2(own.x + upper * (1 - onward), own.y + lower * (1 - onward));
                shares[next][thread] = make_float2(other.x + upper * onward, other.y + lower * onward);
            }
            __syncthreads();
            for (int i = thread; band > top && i < (last_cell - first_cell + 1) * BINS; i += THREADS) {
                const int column = first_cell + i / BINS, bin = i % BINS;
                const int from = max(band_start(column, cell), strip);
                const int count = min(band_start(column + 2, cell), strip_end) - from;
                const float centre = (column + 0.5f) * cell - 0.5f - from;
                float sum = 0;
                // Each bin starts at another column, so that a warp's reads fall in different banks.
                for (int step = 0, k = bin % max(count, 1); step < count; ++step) {
                    sum += shares[bin][from - strip + k].x * (cell - fabsf(k - centre));
                    k = k + 1 < count ? k + 1 : 0;
                }
                histograms[((band - 1 - region.top) * region.columns + column - region.left) * BINS + bin] +=
                    sum * inverse;
            }
            __syncthreads();
            for (int bin = 0; bin < BINS; ++bin) shares[bin][thread] = make_float2(shares[bin][thread].y, 0);
        }
    }
}

// Window scores of every level in one launch. A thread scores four windows in a row under every view, so
// that three 16-byte loads of a plane feed 256 multiply-adds. Needs THREADS, BINS, SPAN, VIEWS and MARGIN.
#include "ragged.cuh"

constexpr int RUN = 4, LOADS = (RUN + SPAN - 1 + 3) / 4, WEIGHTS = BINS * SPAN * SPAN * VIEWS;

extern "C" __global__ void __launch_bounds__(THREADS)
scan(const float* __restrict__ planes, long long plane_length, const long long* __restrict__ levels,
     long long level_count, const float* __restrict__ filters, const float* __restrict__ biases, float least,
     float* __restrict__ scores, unsigned char* __restrict__ views) {
    __shared__ __align__(16) float weights[WEIGHTS];
    for (int i = threadIdx.x; i < WEIGHTS; i += THREADS) weights[i] = filters[i];
    __syncthreads();

    const long long first = ((long long)blockIdx.x * THREADS + threadIdx.x) * RUN;
    const Level* table = (const Level*)levels;
    constexpr int FIELDS = sizeof(Level) / sizeof(long long);
    const Level level = table[owner_of(first, &table->start, (int)level_count, FIELDS)];
    const int pitch = (int)level.pitch, within = (int)(first - level.start);
    const int remaining = (int)level.columns + 2 * MARGIN - SPAN + 1 - within % pitch;
    if (remaining < 1 || within / pitch > level.rows + 2 * MARGIN - SPAN) return;

    float sums[RUN][VIEWS];
#pragma unroll
    for (int i = 0; i < RUN * VIEWS; ++i) sums[i / VIEWS][i % VIEWS] = biases[i % VIEWS];
#pragma unroll 1
    for (int line = 0; line < BINS * SPAN; ++line) {
        const float* row = planes + line / SPAN * plane_length + first + line % SPAN * pitch;
        float values[4 * LOADS];
#pragma unroll
        for (int i = 0; i < LOADS; ++i) {
            const float4 four = ((const float4*)row)[i];
            values[4 * i] = four.x, values[4 * i + 1] = four.y;
            values[4 * i + 2] = four.z, values[4 * i + 3] = four.w;
        }
#pragma unroll
        for (int tap = 0; tap < SPAN * VIEWS; ++tap) {
            const float weight = weights[line * SPAN * VIEWS + tap];
#pragma unroll
            for (int window = 0; window < RUN; ++window)
                sums[window][tap % VIEWS] += weight * values[window + tap / VIEWS];
        }
    }
#pragma unroll
    for (int window = 0; window < RUN; ++window) {
        float best = sums[window][0];
        int view = 0;
#pragma unroll
        for (int other = 1; other < VIEWS; ++other)
            if (sums[window][other] > best) best = sums[window][other], view = other;
        if (window < remaining && best > least) scores[first + window] = best, views[first + window] = view;
    }
}

// Greedy suppression, a thread block to each photo. The block steps through the ranking together, and tests
// each window that it keeps against all later ones at once. Needs THREADS and NESTED.

extern "C" __global__ void __launch_bounds__(THREADS)
suppress(const float* __restrict__ windows, const long long* __restrict__ starts,
         const long long* __restrict__ quotas, float overlap, bool* kept) {
    const float4* ranked = (const float4*)windows;  // x, y, side, angle
    const long long end = starts[blockIdx.x + 1];
    long long best = starts[blockIdx.x];
    for (long long room = quotas[blockIdx.x]; best < end && room > 0; ++best) {
        if (!kept[best]) continue;
        --room;
        const float4 a = ranked[best];
        for (long long other = best + 1 + threadIdx.x; other < end; other += THREADS) {
            const float4 b = ranked[other];
            const float smaller = fminf(a.z, b.z), reach = (a.z + b.z) * 0.5f;
            const float across = fmaxf(fminf(reach - fabsf(a.x - b.x), smaller), 0.0f);
            const float down = fmaxf(fminf(reach - fabsf(a.y - b.y), smaller), 0.0f);
            const float whole = NESTED ? smaller * smaller : a.z * a.z + b.z * b.z - across * down;
            if (across * down > overlap * whole) kept[other] = false;
        }
        __syncthreads();
    }
    for (long long other = best + threadIdx.x; other < end; other += THREADS) kept[other] = false;
}

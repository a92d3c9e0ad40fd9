// Registration, a thread to each reading. Needs THREADS, READING and RIG.
#include "ragged.cuh"

using uint16 = unsigned short;

extern "C" __global__ void __launch_bounds__(THREADS)
reproject(const READING* __restrict__ readings, const long long* __restrict__ sources,
          const long long* __restrict__ first_blocks, long long frames, const float* __restrict__ rigs,
          const long long* __restrict__ layout, float* values) {
    const int frame = owner_of(blockIdx.x, first_blocks, (int)frames, 1);
    const Image source = ((const Image*)sources)[frame], map = ((const Image*)layout)[frame];
    const int index = (blockIdx.x - (int)first_blocks[frame]) * THREADS + threadIdx.x;
    if (index >= source.height * source.width) return;
    const float d = readings[source.offset + index];
    if (!(d > 0)) return;
    const float x = index % (int)source.width + 0.5f, y = index / (int)source.width + 0.5f;
    const float* rig = rigs + (long long)frame * RIG;
    const auto along = [&](int axis) {
        return d * (rig[3 * axis] * x + (rig[3 * axis + 1] * y + rig[3 * axis + 2])) + rig[9 + axis];
    };
    const float z = along(2), u = along(0) / z * rig[12] + rig[14], v = along(1) / z * rig[13] + rig[15];
    // Positive floats are in the same order as their bits.
    if (z > 0 && u >= 0 && u < map.width && v >= 0 && v < map.height)
        atomicMin((int*)values + map.offset + (int)v * map.width + (int)u, __float_as_int(z));
}

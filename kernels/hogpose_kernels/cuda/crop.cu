// Crops, a thread block to each window. Needs THREADS, SIZE, SAMPLES, OCTAVES and MAX_SPACING.
#include "ragged.cuh"

// Texture units would be faster, but their weights have only eight bits.
__device__ inline float bilinear(const unsigned char* __restrict__ image, int height, int width,
                                 float x, float y) {
    x = fminf(fmaxf(x, 0.0f), width - 1.0f);
    y = fminf(fmaxf(y, 0.0f), height - 1.0f);
    const int left = (int)x, top = (int)y;
    const unsigned char *a = image + top * width + left, *b = image + min(top + 1, height - 1) * width + left;
    const float upper = a[0] + (a[1] - a[0]) * (x - left), lower = b[0] + (b[1] - b[0]) * (x - left);
    return upper + (lower - upper) * (y - top);
}

extern "C" __global__ void __launch_bounds__(THREADS)
crop(const unsigned char* __restrict__ pixels, const long long* __restrict__ layout,
     const int* __restrict__ photos, const float* __restrict__ windows, const float* __restrict__ tones,
     float* __restrict__ patches) {
    const long long patch = blockIdx.x;
    const float* window = windows + 4 * patch;
    float spacing = window[2] / (SIZE * SAMPLES), shrink = 1;
    int octave = 0;
    for (; spacing >= MAX_SPACING && octave < OCTAVES - 1; ++octave) {
        spacing *= 0.5f;
        shrink *= 0.5f;
    }
    const Image image = ((const Image*)layout)[(long long)photos[patch] * OCTAVES + octave];
    const float centre_x = window[0] * shrink - 0.5f, centre_y = window[1] * shrink - 0.5f;
    // In half turns, which spares the large-argument path of sinf and its local memory.
    float sine, cosine;
    sincospif(window[3] * 0.318309886f, &sine, &cosine);
    sine *= spacing;
    cosine *= spacing;

    constexpr float MIDDLE = (SIZE * SAMPLES - 1) / 2.0f;
    for (int i = threadIdx.x; i < SIZE * SIZE; i += THREADS) {
        float grey = 0;
#pragma unroll
        for (int sample = 0; sample < SAMPLES * SAMPLES; ++sample) {
            const float u = i % SIZE * SAMPLES + sample % SAMPLES - MIDDLE;
            const float v = i / SIZE * SAMPLES + sample / SAMPLES - MIDDLE;
            grey += bilinear(pixels + image.offset, (int)image.height, (int)image.width,
                             centre_x + cosine * u + sine * v, centre_y - sine * u + cosine * v);
        }
        grey *= 1.0f / (SAMPLES * SAMPLES);
        const int level = (int)grey;
        const float slope = tones[min(level + 1, 255)] - tones[level];
        patches[patch * SIZE * SIZE + i] = tones[level] + slope * (grey - level);
    }
}

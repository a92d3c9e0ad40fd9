// Finding one's way in a batch of things of mixed sizes.

// A row of Pyramid.layout.
struct Image {
    long long offset, height, width;
};

// A row of CellMaps.levels.
struct Level {
    long long photo, octave, cell, rows, columns, pitch, start;
};

// The last of `count` rising values, `stride` apart, that is at most `item`.
__device__ inline int owner_of(long long item, const long long* starts, int count, int stride) {
    int low = 0, high = count - 1;
    while (low < high) {
        const int middle = (low + high + 1) / 2;
        if (starts[(long long)middle * stride] <= item) low = middle;
        else high = middle - 1;
    }
    return low;
}

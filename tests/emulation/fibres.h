// Just enough CUDA to run a kernel's own source on one CPU core, with each thread of a block as a fibre.
//
// A fibre runs until it reaches a barrier, so any access that lacks one sees memory at the wrong time.
// The order of the fibres is reversed from one block to the next, to expose hazards in both directions.
#include <math.h>
#include <stdlib.h>
#include <ucontext.h>

#include <type_traits>
#include <utility>

#define __global__
#define __device__
#define __shared__ static
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

struct alignas(8) float2 { float x, y; };
struct alignas(16) float4 { float x, y, z, w; };
static struct { unsigned x; } threadIdx, blockIdx;

inline float2 make_float2(float x, float y) { return {x, y}; }
inline int min(int a, int b) { return a < b ? a : b; }
inline int max(int a, int b) { return a > b ? a : b; }
inline float __fdividef(float a, float b) { return a / b; }
inline int __float_as_int(float value) { return __builtin_bit_cast(int, value); }
inline void atomicMin(int* address, int value) { *address = min(*address, value); }
#define rsqrtf(x) (1 / sqrtf(x))
#define sincospif(x, sine, cosine) (*(sine) = sin(M_PI * (x)), *(cosine) = cos(M_PI * (x)))

namespace fibres {
constexpr int MOST = 1024, STACK = 1 << 15, WARP = 32;
enum State { RUNNABLE, AT_BLOCK_BARRIER, AT_WARP_BARRIER, FINISHED };
static ucontext_t scheduler, contexts[MOST];
static State states[MOST];
static char stacks[MOST][STACK];
static float exchanged[MOST];
static void (*body)();
static void** arguments;

inline void pause(State state) {
    states[threadIdx.x] = state;
    swapcontext(&contexts[threadIdx.x], &scheduler);
}

// Wakes a group of fibres if every one of them waits at this kind of barrier.
inline bool release(int first, int count, State barrier) {
    for (int i = first; i < first + count; ++i)
        if (states[i] != barrier) return false;
    for (int i = first; i < first + count; ++i) states[i] = RUNNABLE;
    return true;
}

// False if some threads wait at a barrier that the others never reach.
inline bool run_block(int threads, bool backward) {
    for (int i = 0; i < threads; ++i) {
        getcontext(&contexts[i]);
        contexts[i].uc_stack = {stacks[i], 0, STACK};
        makecontext(&contexts[i], [] { body(), pause(FINISHED); }, 0);
        states[i] = RUNNABLE;
    }
    do {
        for (int turn = 0; turn < threads; turn += WARP) {
            const int first = backward ? threads - WARP - turn : turn;
            do {
                for (int lane = 0; lane < WARP; ++lane) {
                    threadIdx.x = first + (backward ? WARP - 1 - lane : lane);
                    if (states[threadIdx.x] == RUNNABLE) swapcontext(&scheduler, &contexts[threadIdx.x]);
                }
            } while (release(first, WARP, AT_WARP_BARRIER));
        }
    } while (release(0, threads, AT_BLOCK_BARRIER));
    return release(0, threads, FINISHED);
}

template <typename... Parameters, size_t... I>
void call(void (*kernel)(Parameters...), std::index_sequence<I...>) { kernel(*(Parameters*)arguments[I]...); }

template <typename... Parameters>
void call(void (*kernel)(Parameters...)) { call(kernel, std::index_sequence_for<Parameters...>{}); }

// Three characters for each parameter: * for a pointer, then NumPy's kind and size.
template <typename Parameter>
void describe(char*& text) {
    using T = std::remove_cv_t<std::remove_pointer_t<Parameter>>;
    *text++ = std::is_pointer_v<Parameter> ? '*' : ' ';
    *text++ = std::is_same_v<T, bool> ? 'b' : std::is_floating_point_v<T> ? 'f' : std::is_signed_v<T> ? 'i' : 'u';
    *text++ = '0' + sizeof(T);
}

template <typename... Parameters>
void describe_all(void (*)(Parameters...), char* text) { (describe<Parameters>(text), ...); }
}  // namespace fibres

inline void __syncthreads() { fibres::pause(fibres::AT_BLOCK_BARRIER); }

inline float __shfl_xor_sync(unsigned, float value, int step) {
    fibres::exchanged[threadIdx.x] = value;
    fibres::pause(fibres::AT_WARP_BARRIER);
    value = fibres::exchanged[threadIdx.x ^ step];
    fibres::pause(fibres::AT_WARP_BARRIER);
    return value;
}

#define EXPORT_KERNEL(name)                                                          \
    extern "C" void signature(char* text) { fibres::describe_all(name, text); }      \
    extern "C" bool run_grid(int blocks, int threads, void** arguments) {            \
        fibres::arguments = arguments;                                               \
        fibres::body = [] { fibres::call(name); };                                   \
        for (blockIdx.x = 0; (int)blockIdx.x < blocks; ++blockIdx.x)                 \
            if (!fibres::run_block(threads, blockIdx.x % 2)) return false;           \
        return true;                                                                 \
    }

// The common parts of cooperative groups: blocks, tiles of up to a warp, coalesced threads, and the grid.
#pragma once

namespace cooperative_groups {

// A block, or some lanes of one warp.
class thread_group {
public:
    WG_FN explicit thread_group(__wg::Lanes members) : members(members) {}
    WG_FN void sync() const { members ? __syncwarp(members) : __syncthreads(); }
    WG_FN unsigned size() const { return members ? __wg::set_bits(members) : __wg::thread_count(); }
    WG_FN unsigned num_threads() const { return size(); }
    WG_FN unsigned thread_rank() const { return members ? __wg::set_bits<__wg::Lanes>(members & below(__wg::lane())) : __wg::thread_rank(); }

    static WG_FN __wg::Lanes below(unsigned lane) { return lane < warpSize ? (__wg::Lanes(1) << lane) - 1 : -1; }
    __wg::Lanes members;  // None, for a block.
};

class thread_block : public thread_group {
public:
    WG_FN thread_block() : thread_group(0) {}
    static WG_FN void sync() { __syncthreads(); }
    static WG_FN unsigned size() { return __wg::thread_count(); }
    static WG_FN unsigned num_threads() { return size(); }
    static WG_FN unsigned thread_rank() { return __wg::thread_rank(); }
    static WG_FN dim3 group_index() { return blockIdx; }
    static WG_FN dim3 thread_index() { return threadIdx; }
    static WG_FN dim3 group_dim() { return blockDim; }
    static WG_FN dim3 dim_threads() { return blockDim; }
};

class coalesced_group : public thread_group {
public:
    WG_FN explicit coalesced_group(__wg::Lanes members) : thread_group(members) {}
    WG_FN int any(int holds) const { return __any_sync(members, holds); }
    WG_FN int all(int holds) const { return __all_sync(members, holds); }
    WG_FN __wg::Lanes ballot(int holds) const { return by_rank(__ballot_sync(members, holds)); }
    template <class T> WG_FN __wg::Lanes match_any(T value) const { return by_rank(__match_any_sync(members, value)); }
    template <class T> WG_FN T shfl(T value, unsigned rank) const { return __shfl_sync(members, value, lane_of(rank % size())); }
    template <class T> WG_FN T shfl_up(T value, unsigned step) const { return shfl(value, thread_rank() - (step <= thread_rank() ? step : 0)); }
    template <class T> WG_FN T shfl_down(T value, unsigned step) const {
        return shfl(value, thread_rank() + (thread_rank() + step < size() ? step : 0));
    }

    // The members from this rank up.
    WG_FN __wg::Lanes from(unsigned rank) const {
        __wg::Lanes rest = members;
        for (; rank && rest; --rank) rest &= rest - 1;
        return rest;
    }

private:
    WG_FN unsigned lane_of(unsigned rank) const { return __wg::lowest(from(rank)); }
    WG_FN __wg::Lanes by_rank(__wg::Lanes lanes) const {
        __wg::Lanes ranks = 0, bit = 1;
        for (__wg::Lanes rest = members; rest; rest &= rest - 1, bit *= 2) ranks |= lanes & rest & -rest ? bit : 0;
        return ranks;
    }
};

template <unsigned Size, class Parent = void> class thread_block_tile : public coalesced_group {
    static_assert(Size && warpSize % Size == 0, "with clang, a tile's size is a power of two, up to that of a warp");

public:
    WG_FN thread_block_tile(unsigned rank, unsigned count) : coalesced_group(below(Size) << first()), rank_(rank), count_(count) {}
    template <class Other> WG_FN thread_block_tile(const thread_block_tile<Size, Other> &tile)
        : thread_block_tile(tile.meta_group_rank(), tile.meta_group_size()) {}
    static WG_FN constexpr unsigned size() { return Size; }
    static WG_FN constexpr unsigned num_threads() { return Size; }
    static WG_FN unsigned thread_rank() { return __wg::lane() % Size; }
    WG_FN void sync() const { __syncwarp(members); }
    WG_FN unsigned meta_group_rank() const { return rank_; }
    WG_FN unsigned meta_group_size() const { return count_; }
    WG_FN __wg::Lanes ballot(int holds) const { return (__ballot_sync(members, holds) & members) >> first(); }
    template <class T> WG_FN T shfl(T value, int rank) const { return __shfl_sync(members, value, rank, Size); }
    template <class T> WG_FN T shfl_up(T value, int step) const { return __shfl_up_sync(members, value, step, Size); }
    template <class T> WG_FN T shfl_down(T value, int step) const { return __shfl_down_sync(members, value, step, Size); }
    template <class T> WG_FN T shfl_xor(T value, int flips) const { return __shfl_xor_sync(members, value, flips, Size); }

private:
    static WG_FN unsigned first() { return Size == warpSize ? 0 : __wg::lane() / Size * Size; }
    unsigned rank_, count_;
};

class grid_group {
public:
    static WG_FN unsigned long long num_blocks() { return 1ull * gridDim.x * gridDim.y * gridDim.z; }
    static WG_FN unsigned long long block_rank() { return __wg::block_rank(); }
    static WG_FN unsigned long long size() { return num_blocks() * __wg::thread_count(); }
    static WG_FN unsigned long long num_threads() { return size(); }
    static WG_FN unsigned long long thread_rank() { return block_rank() * __wg::thread_count() + __wg::thread_rank(); }
    static WG_FN dim3 dim_blocks() { return gridDim; }
    static WG_FN dim3 group_dim() { return gridDim; }
    static WG_FN dim3 block_index() { return blockIdx; }

    // The blocks' shares sum to 2^31, so the last to arrive flips the top bit and leaves the rest as it was.
    static WG_FN void sync() {
        static __device__ unsigned arrivals;
        __syncthreads();
        if (__wg::thread_rank() == 0) {
            __threadfence();
            unsigned before = atomicAdd(&arrivals, block_rank() == 0 ? 0x80000001u - unsigned(num_blocks()) : 1u);
            while (int(before ^ *(volatile unsigned *)&arrivals) >= 0) {}
            __threadfence();
        }
        __syncthreads();
    }
};

WG_FN thread_block this_thread_block() { return thread_block(); }
WG_FN grid_group this_grid() { return grid_group(); }
WG_FN coalesced_group coalesced_threads() { return coalesced_group(__activemask()); }
WG_FN thread_block_tile<1> this_thread() { return {__wg::thread_rank(), __wg::thread_count()}; }
template <class Group> WG_FN void sync(const Group &group) { group.sync(); }

template <unsigned Size, class Parent> WG_FN thread_block_tile<Size, Parent> tiled_partition(const Parent &parent) {
    return {unsigned(parent.thread_rank() / Size), unsigned((parent.size() + Size - 1) / Size)};
}

WG_FN coalesced_group tiled_partition(const thread_group &parent, unsigned size) {
    coalesced_group warp(parent.members ? parent.members : thread_group::below(parent.size() - parent.thread_rank() + __wg::lane()));
    unsigned first = warp.thread_rank() / size * size;
    return coalesced_group(warp.from(first) ^ warp.from(first + size));
}

template <class Label> WG_FN coalesced_group labeled_partition(const coalesced_group &parent, Label label) {
    return coalesced_group(__match_any_sync(parent.members, label));
}

WG_FN coalesced_group binary_partition(const coalesced_group &parent, bool side) {
    __wg::Lanes ayes = __ballot_sync(parent.members, side);
    return coalesced_group(parent.members & (side ? ayes : ~ayes));
}

#define WG_OPERATION(name, result) \
    template <class T> struct name { WG_FN T operator()(T a, T b) const { return result; } };
WG_OPERATION(plus, a + b) WG_OPERATION(less, b < a ? b : a) WG_OPERATION(greater, a < b ? b : a)
WG_OPERATION(bit_and, a & b) WG_OPERATION(bit_or, a | b) WG_OPERATION(bit_xor, a ^ b)
#undef WG_OPERATION

template <class Group, class T, class F = plus<T>> WG_FN T inclusive_scan(const Group &group, T value, F combine = F()) {
    for (unsigned step = 1; step < group.size(); step *= 2) {
        T earlier = group.shfl_up(value, step);
        if (group.thread_rank() >= step) value = combine(earlier, value);
    }
    return value;
}

template <class Group, class T, class F = plus<T>> WG_FN T exclusive_scan(const Group &group, T value, F combine = F()) {
    T earlier = group.shfl_up(inclusive_scan(group, value, combine), 1);
    return group.thread_rank() ? earlier : T();
}

template <class T, class F> WG_FN T reduce(const coalesced_group &group, T value, F combine) {
    return group.shfl(inclusive_scan(group, value, combine), group.size() - 1);
}

template <unsigned Size, class Parent, class T, class F>
WG_FN T reduce(const thread_block_tile<Size, Parent> &tile, T value, F combine) {
    for (unsigned flips = Size / 2; flips; flips /= 2) value = combine(value, tile.shfl_xor(value, flips));
    return value;
}

}  // namespace cooperative_groups

// OpenCL's vectors, and how a function of scalars is applied to each of their elements.
#pragma once
#include "../common/base.h"

namespace __wg::cl {

typedef __SIZE_TYPE__ size_t;
template <class T, int N> struct VectorOf { typedef T Type __attribute__((ext_vector_type(N))); };
template <class T> struct VectorOf<T, 1> { typedef T Type; };
template <class T, int N> using Vector = typename VectorOf<T, N>::Type;
template <class T, int N> using Many = T __attribute__((ext_vector_type(N)));  // From which T and N can be deduced.

// A pointer counts as what it points to. `Plain` drops qualifiers and the address space.
template <class T> struct Shape { typedef T Element; static constexpr int width = 1; };
template <class T, int N> struct Shape<Many<T, N>> { typedef T Element; static constexpr int width = N; };
template <class T> struct Unspaced { typedef T Type; };
template <class T, int S> struct Unspaced<WG_SPACE(S) T> { typedef T Type; };
template <class T> using Plain = __remove_cv(typename Unspaced<T>::Type);
template <class T> using Element = typename Shape<T>::Element;
template <class T> constexpr int width = Shape<T>::width;

// The same place, seen as another type.
template <class To, class T> WG_FN auto retyped(T *place) { return (To *)place; }
template <class To, class T, int S> WG_FN auto retyped(WG_SPACE(S) T *place) { return (WG_SPACE(S) To *)place; }

template <class T> WG_FN auto at(T value, int index) {
    if constexpr (width<T> > 1) return Element<T>(value[index]);
    else return value;
}
template <class T> WG_FN auto at(T *place, int index) { return retyped<Element<Plain<T>>>(place) + index; }

template <class T, int... I> struct Indices {};
template <int N> using UpTo = __make_integer_seq<Indices, int, N>;
template <class F, int... I> WG_FN auto gathered(F element, Indices<int, I...>) {
    return Vector<decltype(element(0)), sizeof...(I)>{element(I)...};
}
template <int N, class F> WG_FN auto gathered(F element) { return gathered(element, UpTo<N>()); }

// A test gives the int 1 for a scalar, but all bits set in each element of a vector.
template <class F, class First, class... Rest> WG_FN auto each(F function, First first, Rest... rest) {
    constexpr int N = [](auto... widths) { int most = 1; ((most = widths > most ? widths : most), ...); return most; }(
        width<First>, width<Rest>...);
    return gathered<N>([&](int index) {
        auto result = function(at(first, index), at(rest, index)...);
        if constexpr (!__is_same(decltype(result), bool)) return result;
        else if constexpr (N == 1) return int(result);
        else return Signed<Element<First>>(-result);
    });
}

}  // namespace __wg::cl

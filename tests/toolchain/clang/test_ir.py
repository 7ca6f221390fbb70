from hypothesis import given
from hypothesis import strategies as st

from warpglass.toolchain.clang import ir

QUOTED = st.text("a,(]{ ", max_size=5).map('"{}"'.format)
ITEM = st.recursive(
    st.sampled_from(["i32", "ptr %x", "!7"]) | QUOTED,
    lambda inner: st.builds(
        lambda brackets, parts: f"f{brackets[0]}{', '.join(parts)}{brackets[1]}",
        st.sampled_from(["()", "<>", "[]", "{}"]),
        st.lists(inner, max_size=3),
    ),
)


@given(st.lists(ITEM, max_size=5))
def test_a_definition_comes_apart_and_joins_up_again(parameters):
    module = f'define void @"f\\C3\\A9"({", ".join(parameters)}) #0 {{\nentry:\n  ret void\n}}\n'
    (function,) = ir.functions(module)
    assert (function.name, list(function.parameters)) == ("fé", parameters)
    assert ir.edited(module, lambda same: same) == module

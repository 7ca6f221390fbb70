"""Knowledge: for each agent, the time before which its accesses are ordered. It is a vector clock.

A grid has too many threads for arrays, so each is a trie that never changes and shares its nodes with those
that it came from. Copying one is free, and joining two costs only as much as they differ.
"""

from warpglass.checks.shadow.state import FANOUT, MEMO_SIZE, Forest
from warpglass.native.primitives import compiled, copy_bytes, skip
from warpglass.native.structs import U32, Ptr


@compiled
def key_of(forest: Forest, agent: int, number: int) -> int:
    return agent << forest.kind_shift | number


@compiled
def time_of(forest: Forest, knowledge: int, key: int) -> int:
    for level in range(forest.depth - 1, -1, -1):  # Node 0 is all zeros.
        knowledge = forest.nodes[knowledge * FANOUT + (key >> 4 * level & FANOUT - 1)]
    return knowledge


@compiled
def _new_node(forest: Forest, children: Ptr[U32]) -> int:
    """When there is no room it gives the last node again, and Python stops the launch."""
    if forest.free_count:
        forest.free_count -= 1
        node = forest.free[forest.free_count]
    else:
        node = forest.used = min(forest.used + 1, forest.capacity)
    copy_bytes(skip(forest.nodes, node * FANOUT).address, children.address, 4 * FANOUT)
    return node


@compiled
def learn(forest: Forest, knowledge: int, key: int, time: int) -> int:
    if time <= time_of(forest, knowledge, key):
        return knowledge
    root = node = _new_node(forest, skip(forest.nodes, knowledge * FANOUT))
    for level in range(forest.depth - 1, 0, -1):
        place = node * FANOUT + (key >> 4 * level & FANOUT - 1)
        node = _new_node(forest, skip(forest.nodes, forest.nodes[place] * FANOUT))
        forest.nodes[place] = node
    forest.nodes[node * FANOUT + (key & FANOUT - 1)] = time
    return root


@compiled
def _merge(forest: Forest, left: int, right: int) -> int:
    """Compiled code cannot recurse, so the walk keeps its own frames."""
    depth = 0
    frame = forest.frames[0]
    frame.left, frame.right, frame.at = left, right, 0
    while True:
        lefts, rights = skip(forest.nodes, frame.left * FANOUT), skip(forest.nodes, frame.right * FANOUT)
        while frame.at < FANOUT:
            left, right = lefts[frame.at], rights[frame.at]
            if left and right and left != right and depth < forest.depth - 1:
                break
            frame.merged[frame.at] = max(left, right)
            frame.at += 1
        if frame.at < FANOUT:
            depth += 1
            frame = forest.frames[depth]
            frame.left, frame.right, frame.at = left, right, 0
            continue
        not_left = not_right = 0
        for at in range(FANOUT):
            not_left |= frame.merged[at] ^ lefts[at]
            not_right |= frame.merged[at] ^ rights[at]
        node = frame.right if not not_right else _new_node(forest, frame.merged) if not_left else frame.left
        if not depth:
            return node
        depth -= 1
        frame = forest.frames[depth]
        frame.merged[frame.at] = node
        frame.at += 1


@compiled
def join(forest: Forest, left: int, right: int) -> int:
    if left == right or not left or not right:
        return max(left, right)
    pair, place = left << 32 | right, 2 * (left * 61 + right & MEMO_SIZE - 1)
    if forest.memo[place] != pair:
        forest.memo[place], forest.memo[place + 1] = pair, _merge(forest, left, right)
    return forest.memo[place + 1]

"""Walks over a graph of control flow."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Generic, TypeVar

Node = TypeVar("Node", bound=Hashable)
Edges = Callable[[Node], Iterable[Node]]


def postorder(start: Node, edges: Edges[Node]) -> list[Node]:
    order, seen, path = [], {start}, [(start, iter(edges(start)))]
    while path:
        following = next((each for each in path[-1][1] if each not in seen), None)
        if following is None:
            order.append(path.pop()[0])
        else:
            seen.add(following)
            path.append((following, iter(edges(following))))
    return order


def reached(starts: Iterable[Node], edges: Edges[Node]) -> set[Node]:
    seen = set(starts)
    pending = list(seen)
    while pending:
        for following in edges(pending.pop()):
            if following not in seen:
                seen.add(following)
                pending.append(following)
    return seen


class Dominators(Generic[Node]):
    """By the iteration of Cooper, Harvey and Kennedy. With the edges reversed, they are post-dominators."""

    def __init__(self, root: Node, forward: Edges[Node], backward: Edges[Node]) -> None:
        order = postorder(root, forward)
        self.rank = {node: index for index, node in enumerate(order)}
        self.parent = {root: root}
        has_changed = True
        while has_changed:
            has_changed = False
            for node in reversed(order[:-1]):
                parent = self.common([each for each in backward(node) if each in self.parent])
                has_changed |= self.parent.get(node) != parent
                self.parent[node] = parent

    def common(self, nodes: Sequence[Node]) -> Node:
        """The nearest that dominates all."""
        a = nodes[0]
        for b in nodes[1:]:
            while a != b:
                a, b = (self.parent[a], b) if self.rank[a] < self.rank[b] else (a, self.parent[b])
        return a

from collections import defaultdict


class Tree:
    """The shape of a conversation, as turn ids."""

    def __init__(self, parents: dict[int, int | None]) -> None:
        self.parents = parents
        self.children: defaultdict[int | None, list[int]] = defaultdict(list)
        for turn, parent in parents.items():
            self.children[parent].append(turn)

    def path_to(self, turn: int | None) -> list[int]:
        path = []
        while turn is not None:
            path.append(turn)
            turn = self.parents[turn]
        return path[::-1]

    def versions_of(self, turn: int) -> list[int]:
        return self.children[self.parents[turn]]

    def newest_leaf(self, turn: int) -> int:
        newest = turn
        to_visit = [turn]
        while to_visit:
            visited = to_visit.pop()
            newest = max(newest, visited)
            to_visit += self.children[visited]
        return newest

"""Groups dialogues that share people, so that a split can keep those people on one side."""

from collections import Counter
from collections.abc import Sequence

_LARGEST_SHARE = 0.5


def connect(people: Sequence[tuple[str, ...]]) -> tuple[list[str], bool]:
    """A group for each dialogue, named after one of its people, and whether no person is in two groups.

    In a large corpus nearly everyone is linked through someone, and one group cannot be split. Each dialogue then
    goes with its first person alone.
    """
    from scipy.cluster.hierarchy import DisjointSet  # slow to import, and few corpora name their people

    linked = DisjointSet(person for present in people for person in present)
    for present in people:
        for person in present:
            linked.merge(present[0], person)
    names = {linked[min(members)]: min(members) for members in linked.subsets()}
    groups = [names[linked[present[0]]] if present else "" for present in people]
    sizes = Counter(filter(None, groups))
    by_first = [present[0] if present else "" for present in people]
    if sizes and max(sizes.values()) > _LARGEST_SHARE * sizes.total() and len(set(by_first)) > len(set(groups)):
        return by_first, False
    return groups, True

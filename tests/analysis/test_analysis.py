"""The control-flow analyses, against NetworkX and against their definitions, on random graphs."""

import random

import networkx as nx
import pytest

from ukernel import parse
from ukernel.analysis.cfg.dominance import DominatorTree, dominators_in_steps, post_dominator_tree
from ukernel.analysis.cfg.graph import path_avoiding, strong_components
from ukernel.analysis.cfg.loops import loops_of
from ukernel.views.graphs.control_flow import control_dependence
from ukernel.views.graphs.flow import FlowGraph

END = "end"


def random_graph(seed):
    """No edge goes to the entry, 0. Some nodes are never reached, and some never get out."""
    chance = random.Random(seed)
    size = chance.randint(2, 12)
    return {
        node: chance.choices(range(1, size), k=chance.choice([0, 1, 2, 2, 2, 3]) or int(not node))
        for node in range(size)
    }


GRAPHS = [random_graph(seed) for seed in range(400)]


def reached_part(graph):
    whole = nx.DiGraph(graph)
    return whole.subgraph({0} | nx.descendants(whole, 0)).copy()


def with_end(graph):
    """None if some node has no way out, for then the definitions say nothing."""
    reached = reached_part(graph)
    reached.add_edges_from([(node, END) for node in reached if not graph[node]])
    is_open = END in reached and len(nx.ancestors(reached, END)) == len(reached) - 1
    return reached if is_open else None


def separates(graph, node, start, goal):
    return node in (start, goal) or not nx.has_path(
        nx.restricted_view(graph, [node], []), start, goal
    )


def without_root(parents):
    return {node: parent for node, parent in parents.items() if node != parent}


def as_function(graph):
    lines = ["define void @f(i8 %x) {"]
    for node, successors in graph.items():
        cases = " ".join(f"i8 {n}, label %b{target}" for n, target in enumerate(successors[1:]))
        branch = f"switch i8 %x, label %b{successors[0]} [ {cases} ]" if successors else "ret void"
        lines += [f"b{node}:", branch]
    return parse("\n".join([*lines, "}"]))._function


def is_irreducible(graph):
    reached = reached_part(graph)
    reached.remove_edges_from([(a, b) for a, b in reached.edges if separates(reached, b, 0, a)])
    return not nx.is_directed_acyclic_graph(reached)


@pytest.mark.parametrize(
    "is_hard",
    [is_irreducible, with_end, lambda g: not with_end(g), lambda g: len(reached_part(g)) < len(g)],
)
def test_the_random_graphs_include_the_hard_cases(is_hard):
    assert sum(bool(is_hard(graph)) for graph in GRAPHS) >= 40


def test_dominators_and_frontiers_agree_with_networkx():
    for graph in GRAPHS:
        tree, reached = DominatorTree(graph, 0), reached_part(graph)
        assert tree.parent == without_root(nx.immediate_dominators(reached, 0)), graph
        frontiers = {node: set(frontier) for node, frontier in tree.frontiers.items()}
        assert frontiers == nx.dominance_frontiers(reached, 0), graph


def test_a_node_dominates_unless_a_path_avoids_it():
    for graph in GRAPHS[:150]:
        tree, reached = DominatorTree(graph, 0), reached_part(graph)
        for a in reached:
            for b in set(reached) - {a}:
                path = path_avoiding(graph, 0, b, a)
                assert tree.dominates(a, b) == separates(reached, a, 0, b) == (path is None), graph
                if path:
                    assert nx.is_path(reached, path) and a not in path
                    assert (path[0], path[-1]) == (0, b)


def test_the_algorithm_in_steps_ends_with_the_dominators_after_a_quiet_round():
    for graph in GRAPHS:
        tree, visits = DominatorTree(graph, 0), list(dominators_in_steps(graph, 0))
        assert visits[-1].sets == {node: set(tree.ancestors(node)) for node in tree.order}, graph
        assert not any(visit.changed for visit in visits if visit.round == visits[-1].round)


def test_post_dominators_agree_with_networkx():
    for graph in filter(with_end, GRAPHS):
        expected = without_root(nx.immediate_dominators(with_end(graph).reverse(), END))
        assert post_dominator_tree(graph, 0, END).parent == expected, graph


def test_only_a_loop_that_nothing_leaves_is_given_a_way_out():
    for graph in GRAPHS:
        tree, reached = post_dominator_tree(graph, 0, END), reached_part(graph)
        assert set(tree.order) == {*reached, END}
        ways_out = {node for node in reached if END in tree.predecessors[node]}
        traps = list(nx.attracting_components(reached))
        assert len(ways_out) == len(traps) and all(ways_out & trap for trap in traps), graph


def test_control_dependence_follows_its_definition():
    for graph in filter(with_end, GRAPHS):
        ended = with_end(graph)
        nodes = set(ended) - {END}
        expected = {
            (f"b{branch}", f"b{node}")
            for branch in nodes
            for node in nodes
            if any(separates(ended, node, successor, END) for successor in graph[branch])
            and (node == branch or not separates(ended, node, branch, END))
        }
        function = as_function(graph)
        arrows = control_dependence(FlowGraph(function), {}).arrows
        assert {(repr(a.start), repr(a.end)) for a in arrows if a.label != "always"} == expected


def test_a_natural_loop_is_what_its_header_dominates_and_can_return_to_it():
    for graph in GRAPHS:
        reached, expected = reached_part(graph), {}
        for header in reached:
            ruled = reached.subgraph([n for n in reached if separates(reached, header, 0, n)])
            if ruled.in_degree(header):
                expected[header] = {header} | nx.ancestors(ruled, header)
        loops = loops_of(DominatorTree(graph, 0))
        assert {loop.header: set(loop.blocks) for loop in loops} == expected, graph


def test_strong_components_agree_with_networkx():
    for graph in GRAPHS:
        expected = set(map(frozenset, nx.strongly_connected_components(nx.DiGraph(graph))))
        assert set(map(frozenset, strong_components(graph, list(graph)))) == expected, graph

from promptgauge.streaming.heuristic import Heuristic


def test_the_count_never_falls_as_code_gives_way_to_prose_and_back():
    heuristic, counts = Heuristic(), []
    for character in ('{"a": [1, 2]}' + "Some plain words follow here. " * 9) * 2 + "f(x[1]);" * 30:
        heuristic.add(character)
        counts.append(heuristic.tokens)
    assert counts == sorted(counts)

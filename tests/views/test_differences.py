"""Where two results stand side by side, what differs is marked."""

import pytest
from bs4 import BeautifulSoup

import ukernel
from ukernel.phrases import Word, plain
from ukernel.views.differences import contrasted


def line(*words, kind="number"):
    return ["returns ", *(Word(str(word), kind) for word in words)]


def marks(phrase):
    return [part.text for part in phrase if isinstance(part, Word) and part.is_marked]


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        (line(111, 101), line(111, 111), (["101"], ["111"])),
        (line(1, 2), line(1, 2), ([], [])),
        (line(1, 3), line(1, 2, 3), ([], ["2"])),
        (line(1), [Word("undefined behavior", "ub")], ([], [])),
        (line(r'"n=12\n"', kind="event"), line(r'"n=13\n"', kind="event"), (["12"], ["13"])),
    ],
)
def test_only_what_differs_is_marked(ours, theirs, expected):
    (left,), (right,) = contrasted([ours], [theirs])
    assert (marks(left), marks(right)) == expected
    assert (plain(left), plain(right)) == (plain(ours), plain(theirs))


def test_a_result_is_held_against_the_one_most_like_it():
    _, (marked,) = contrasted([line(1, 2, 3), line(4, 5, 6)], [line(4, 5, 7)])
    assert marks(marked) == ["7"]


def test_a_report_marks_its_banner_its_table_and_its_traces():
    def returning(second):
        return ukernel.parse(f"""func.func @f() -> (i8, i8) {{
          %a = arith.constant 111 : i8
          %b = arith.constant {second} : i8
          return %a, %b : i8, i8
        }}""")

    html = ukernel.check(returning(101), returning(111))._repr_html_()
    marked = BeautifulSoup(html, "html.parser").select("[title='This differs']")
    assert [each.text for each in marked] == ["111", "101", "101", "111", "101", "111"]

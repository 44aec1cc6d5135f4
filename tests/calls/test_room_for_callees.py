"""A callee needs the memory that it is lent to be there, even if it may only write it."""

import pytest

import ukernel
from product.programs import pair_text, why_unknown

FUNCTION = "declare void @use(ptr) memory(argmem: write) nofree nounwind willreturn"
WRITERS = pytest.mark.parametrize(
    "declaration",
    [
        FUNCTION,
        "declare void @use(ptr) memory(write) nofree nosync nounwind willreturn",
        "declare void @use(ptr writeonly) memory(argmem: readwrite, inaccessiblemem: readwrite)"
        " nofree nounwind willreturn",
    ],
)
USE, FREE = "call void @use(ptr %p)", "call void @free(ptr %p)"
START = "%p = alloca i32; call void @llvm.lifetime.start.p0(ptr %p)"
END = "call void @llvm.lifetime.end.p0(ptr %p)"


def check(declaration, parameters, source, target):
    text = pair_text(f"void @f({parameters})", f"{source}; ret void", f"{target}; ret void")
    return ukernel.check(ukernel.parse(f"{declaration}\ndeclare void @free(ptr)\n{text}"))


@WRITERS
@pytest.mark.parametrize(
    ("parameters", "roomy", "cramped", "cause"),
    [
        ("ptr %p", f"{USE}; {FREE}", f"{FREE}; {USE}", "which is no longer alive"),
        ("", f"{START}; {USE}; {END}", f"{START}; {END}; {USE}", "which is no longer alive"),
        ("", f"%p = alloca i32; {USE}", f"%p = alloca i8; {USE}", "beyond the end of %p"),
    ],
)
def test_a_pass_may_give_a_writer_more_room_but_not_less(
    declaration, parameters, roomy, cramped, cause
):
    report = check(declaration, parameters, roomy, cramped)
    assert report.verdict == "wrong"
    assert cause in report.reason
    assert check(declaration, parameters, cramped, roomy).verdict == "refines"


def test_a_reader_may_not_be_moved_after_a_free():
    reader = FUNCTION.replace("write", "read")
    report = check(reader, "ptr %p", f"{USE}; {FREE}", f"{FREE}; {USE}")
    assert "@use reads p[], which is no longer alive" in report.reason


def test_a_writer_may_be_called_again_only_if_it_does_not_free():
    bodies = USE, f"{USE}; {USE}"
    assert check(FUNCTION, "ptr %p", *bodies).verdict == "refines"
    freeing = check(FUNCTION.replace("nofree", ""), "ptr %p", *bodies)
    assert "could not be confirmed" in why_unknown(freeing)

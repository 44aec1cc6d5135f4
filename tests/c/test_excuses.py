"""A correct compiler is not blamed for what -O0 leaves out, and a faulty target still is."""

import pytest

import ukernel

TYPES = "int f(int *whole, short *part) { *whole = 5; *part = 9; return *whole; }"
NOT_TO_BLAME = "The target is not to blame. The source is from -O0"


def compiled(source, level, is_pasted):
    program = ukernel.compile_c(source, level)
    # As clang -O0 prints it unless it is told otherwise.
    return (
        ukernel.parse(program.text.replace(" noinline ", " noinline optnone "))
        if is_pasted
        else program
    )


@pytest.mark.parametrize("is_pasted", [False, True])
@pytest.mark.parametrize(
    ("source", "verdict", "promise"),
    [
        (TYPES, "wrong", "(!tbaa)"),
        ("int f(int *p) { return *p + 1; }", "unknown", "(!tbaa)"),
        ("int f(_Bool *p) { return *p ? 3 : 2; }", "wrong", "a bool holds 0 or 1"),
        (
            "void g(char *), h(void); void f(void) { { char c = 1; g(&c); } h(); }",
            "wrong",
            "lifetime",
        ),
    ],
)
def test_the_promise_that_is_left_out_is_named(source, verdict, promise, is_pasted):
    report = ukernel.check(compiled(source, "-O0", is_pasted), compiled(source, "-O2", is_pasted))
    assert report.verdict == verdict
    assert report.reason.startswith(NOT_TO_BLAME)
    assert promise in report.reason
    assert ("-disable-llvm-passes" if is_pasted else "Leave out -O0") in report.reason


@pytest.mark.parametrize("is_pasted", [False, True])
def test_a_real_fault_has_no_excuse(is_pasted):
    other = TYPES.replace("= 9", "= 8")
    report = ukernel.check(compiled(TYPES, "-O0", is_pasted), compiled(other, "-O2", is_pasted))
    assert report.verdict == "wrong"
    assert NOT_TO_BLAME not in report.reason


def test_two_static_locals_are_two_variables():
    body = "(void) { static int n; return ++n; }\n"
    report = ukernel.check(ukernel.compile_c(f"int src{body}int tgt{body}"))
    assert report.reason.startswith("Each function has a static local n of its own")

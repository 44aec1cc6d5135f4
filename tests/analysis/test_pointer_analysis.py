"""What the analysis of pointers knows without running anything."""

import pytest

from product.programs import define
from ukernel.dialects import all as _all_dialects  # noqa: F401
from ukernel.inputs.buffers import pointee_of
from ukernel.ir.traits import is_speculatable
from ukernel.syntax import llvm

PRELUDE = """
@g = global [2 x i16] zeroinitializer
declare void @free(ptr)
define ptr @next(ptr %p) {
  %q = getelementptr i16, ptr %p, i8 1
  ret ptr %q
}
"""


def function(attributes, body):
    text = define(f"void @f(ptr {attributes} %p, i8 %i)", f"{body}; ret void")
    return llvm.read(text + PRELUDE).functions["f"]


@pytest.mark.parametrize(
    ("attributes", "body", "element", "count"),
    [
        ("", "", "i8", 1),
        ("dereferenceable(6)", "store i16 0, ptr %p", "i16", 3),
        ("", "store float 0.0, ptr %p", "float", 1),
        ("", "store <3 x i4> poison, ptr %p; store i32 0, ptr %p", "i16", 2),
        ("", "store { i8, i32 } poison, ptr %p", "i8", 8),
        ("", "%q = call ptr @next(ptr %p); store i16 0, ptr %q", "i16", 2),
        ("", "%q = getelementptr i32, ptr %p, i8 %i; store i32 0, ptr %q", "i32", 4),
        (
            "",
            "%s = alloca ptr; store ptr %p, ptr %s; %q = load ptr, ptr %s; store i4 0, ptr %q",
            "i4",
            1,
        ),
        ("", "call void @llvm.memset(ptr %p, i8 0, i8 5, i1 false)", "i8", 5),
    ],
)
def test_what_an_argument_should_point_to(attributes, body, element, count):
    type, found, _ = pointee_of([function(attributes, body)], 0)
    assert (str(type), found) == (element, count)


@pytest.mark.parametrize(
    ("attributes", "body", "may"),
    [
        ("", "%r = load i8, ptr %p", False),
        ("dereferenceable(2)", "%r = load i8, ptr %p", True),
        ("dereferenceable(2)", "%r = load i16, ptr %p", False),
        ("dereferenceable(2) align 2", "%r = load i16, ptr %p", True),
        ("dereferenceable(2)", "call void @free(ptr %p); %r = load i8, ptr %p", False),
        ("", "%q = getelementptr i16, ptr @g, i8 1; %r = load i16, ptr %q", True),
        ("", "%q = getelementptr i16, ptr @g, i8 2; %r = load i16, ptr %q", False),
        ("", "%q = getelementptr i16, ptr @g, i8 %i; %r = load i16, ptr %q", False),
        ("", "%q = alloca i32; %r = load i32, ptr %q", True),
        ("", "%q = alloca i32; %r = load i32, ptr %q, !noundef !{}", False),
        ("", "%q = alloca i32; %r = load volatile i32, ptr %q", False),
    ],
)
def test_when_a_load_may_be_speculated(attributes, body, may):
    assert is_speculatable(function(attributes, body).body.entry.ops[-2]) == may

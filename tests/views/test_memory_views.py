"""Memory, tensors and the peak of live memory, as they are drawn."""

import ukernel
from product.programs import function

TRANSPOSED = """
func.func @src(%v: vector<2x2xi8>) -> vector<2x2xi8> {
  %t = vector.transpose %v, [1, 0] : vector<2x2xi8> to vector<2x2xi8>
  return %t : vector<2x2xi8>
}
func.func @tgt(%v: vector<2x2xi8>) -> vector<2x2xi8> {
  return %v : vector<2x2xi8>
}"""


def test_the_elements_that_differ_are_marked():
    text = repr(ukernel.check(ukernel.parse(TRANSPOSED)).counterexample)
    assert "result, source\n  [   1 | *3* ]\n  [ *2* |   4 ]" in text
    assert "Element [0, 1] differs, and so does 1 other." in text


def test_a_large_grid_shows_the_part_with_the_mark():
    text = """
    func.func @src(%v: vector<40xi8>) -> vector<40xi8> {
      return %v : vector<40xi8>
    }
    func.func @tgt(%v: vector<40xi8>) -> vector<40xi8> {
      %z = arith.constant 0 : i8
      %r = vector.insert %z, %v[33] : i8 into vector<40xi8>
      return %r : vector<40xi8>
    }"""
    drawn = repr(ukernel.check(ukernel.parse(text)).counterexample)
    assert "result, target [24..39 of 40]" in drawn
    assert "33 | *0* | 35" in drawn


def test_a_trace_draws_each_object():
    body = "%a = alloca i32; %q = getelementptr i8, ptr %a, i64 1; store i8 7, ptr %q; ret void"
    text = repr(function("void @f()", body).trace())
    assert "%a: 4 bytes, on the stack" in text
    assert "[ 0: uninitialized | 1: 7 | 2..3: uninitialized ]" in text


def test_the_name_of_an_object_stays_text():
    html = function("void @f()", '%"<b>" = alloca i8; ret void').trace()._repr_html_()
    assert "<b>" not in html
    assert "&lt;b&gt;: 1 byte" in html


def test_the_peak_depends_on_the_order_of_ops():
    def peak(*lines):
        ops = {
            "a": "%a = memref.alloc() : memref<8xi8>",
            "b": "%b = memref.alloc() : memref<4xi32>",
            "-a": "memref.dealloc %a : memref<8xi8>",
            "-b": "memref.dealloc %b : memref<4xi32>",
        }
        body = "\n".join(ops[line] for line in lines)
        return ukernel.parse(f"func.func @f() {{\n{body}\nreturn\n}}").trace().peak_memory

    assert (peak("a", "b", "-a", "-b"), peak("a", "-a", "b", "-b")) == (24, 16)


def test_a_tensor_counts_until_its_last_use():
    def peak(last):
        return (
            ukernel.parse(f"""
            func.func @f(%x: tensor<4xi8>) -> tensor<4xi8> {{
              %a = arith.addi %x, %x : tensor<4xi8>
              %b = arith.muli %a, %a : tensor<4xi8>
              %c = arith.subi %b, %{last} : tensor<4xi8>
              return %c : tensor<4xi8>
            }}""")
            .trace()
            .peak_memory
        )

    assert (peak("x"), peak("a")) == (4, 8)

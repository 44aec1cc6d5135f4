"""Types and the values of constants are read as mlir-opt reads them."""

import pytest

from mlir_oracle import disagreements, mlir_opt_each, reprint
from ukernel.ir.errors import NotModeled

TYPES = """
f16; f32; f64; !shape.shape; !shape.witness; !llvm.ptr; !llvm.ptr<0>; !llvm.ptr<1>
ptr; struct<(i8)>
vector<f32>; vector<2x3xindex>; vector<0xf32>; vector<?xf32>; vector<2xvector<2xi8>>; vector<*xi8>
tensor<i8>; tensor<0x3xi8>; tensor<0x0x3xf32>; tensor<0xf32>; tensor<?x?x1xf64>; tensor<02xi8>
tensor< 2 x 3 x i8 >; tensor<2x? xi8>; tensor<2x!byte>; tensor<-1xi8>; tensor<2>; tensor<2x>
tensor<>; tensor; tensor<2xint>; tensor<2x3i8>; tensor<2.5xi8>; tensor<2xtensor<2xi8>>
tensor<9223372036854775807xi8>; tensor<9223372036854775808xi8>; tensor<2xmemref<2xi8>>
memref<2xi8,0>; memref<2xi8,strided<[2],offset:?>>; memref<2xi8,strided<[0]>>; memref<2xi8,>
memref<2xi8,strided<[-1],offset:-2>>; memref<2xi8,strided<[1,1]>>; memref<i8,strided<[]>>
memref<2x?xi8,strided<[?,0x10],offset:0>>; memref<2xi8,strided<[-9223372036854775808]>>
memref<2xtensor<2xi8>>; memref<2x!llvm.ptr>; memref<2x!llvm.struct<(i8)>>; memref<2xi8,stride<[1]>>
!llvm.array<0 x i8>; !llvm.array<2xptr>; !llvm.array<2 x array<3 x !llvm.ptr>>; !llvm.struct<()>
!llvm.struct<packed (i8, array<2 x f32>, struct<(ptr)>, vector<2xi8>)>; !llvm.array<? x i8>
"""
UNMODELED = """
bf16; tensor<0xbf16>; tensor<0xf8E4M3FN>; tensor<*xi8>; memref<*xi8>; vector<[4]xi8>
vector<2x[4]xi8>; tensor<2xi8, "x">; memref<2xi8, affine_map<(i) -> (i mod 2)>>
tensor<0xcomplex<f32>>; tensor<2xvector<2xi8>>; memref<2xmemref<2xi8>>; tensor<2x!shape.shape>
vector<2x!llvm.ptr>; !llvm.struct<"a", (i8)>; !llvm.array<2 x index>; tensor<2xui8>
"""
CONSTANTS = """
1 : f32; 1.0; -0.0 : f32; 0x7fc00001 : f32; -0x1 : f32; 0x1ffff : f16; 1.0e40 : f32; -1.0e999
1.00000005960464477539062501 : f32; 1. : f16; 65519.0 : f16; 1.0e-45 : f32; 1.0e22; 0.1 : f16
1.5 : index; 1 : tensor<i8>; dense<1> : tensor<2xf32>; dense<1.0> : tensor<2xi8>; dense<1> : i8
dense<[1]> : tensor<2xi8>; dense<> : tensor<0xi8>; dense<> : tensor<2xi8>; dense<[]> : tensor<0xi8>
dense<[]> : tensor<0x2xi8>; dense<[[],[]]> : tensor<2x0xi8>; dense<1> : tensor<?xi8>; dense<1>
dense<[1]> : tensor<i8>; dense<-1> : tensor<i8>; dense<true> : tensor<2xi8>
dense<-1> : tensor<2xi1>; dense<[1,]> : tensor<1xi8>
dense<[1,false]> : vector<2xi1>; dense<-0> : tensor<2xi8>; dense<256> : tensor<2xi8>
dense<[[1,-2],[255,4]]> : vector<2x2xi8>; dense<[1,2,3,4]> : tensor<2x2xi8>; dense<1> : !shape.shape
dense<[[1],2]> : tensor<2x1xi8>; dense<[[[0.5],[0x7C00]]]> : tensor<1x2x1xf16>
dense<"0x0102"> : tensor<2xi8>; dense<"0x01"> : tensor<2xi8>; dense<"0x010203"> : tensor<2xi8>
dense<"0x05"> : tensor<3xi1>; dense<"0xFF"> : tensor<13xi1>; dense<"0x01"> : tensor<13xi1>
dense<"0x0501"> : tensor<9xi1>; dense<"0x010203"> : tensor<2xi24>; dense<"0x"> : tensor<0xi8>
dense<"0x0000803F00000040"> : vector<2xf32>; dense<"abc"> : tensor<2xi8>; #ones
dense<18446744073709551615> : tensor<2xindex>; dense<7> : tensor<4000000000x4000xi64>
"""


def listed(text):
    return [each.strip() for each in text.strip().replace("\n", ";").split(";")]


def taking(type):
    return f"!byte = i8\nfunc.func @f(%x: {type}) {{ return }}"


def test_types_are_accepted_and_printed_as_by_mlir_opt():
    assert disagreements([taking(type) for type in listed(TYPES)]) == []


def test_constants_are_accepted_and_printed_as_by_mlir_opt():
    text = "#ones = dense<1> : vector<2xi8>\nfunc.func @f() {{ %c = arith.constant {} return }}"
    many = f"dense<{[n / 8 for n in range(120)]}> : tensor<120xf32>"
    assert disagreements([text.format(each) for each in [*listed(CONSTANTS), many]]) == []


def test_other_valid_types_are_not_modeled():
    texts = [taking(type) for type in listed(UNMODELED)]
    assert all(mlir_opt_each(texts))
    for text in texts:
        with pytest.raises(NotModeled):
            reprint(text)


def test_a_type_nested_very_deep_is_refused():
    with pytest.raises(NotModeled, match="over 16 levels"):
        reprint(taking("!llvm.array<1 x " * 2000 + "i8" + ">" * 2000))

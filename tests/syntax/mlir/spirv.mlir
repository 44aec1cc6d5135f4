spirv.module @library Logical GLSL450 requires #spirv.vce<v1.4, [Shader, Linkage, Int8, Int16], []> {
  spirv.func @show(i8) "None" attributes {linkage_attributes = #spirv.linkage_attributes<linkage_name = "show", linkage_type = <Import>>}

  spirv.func @numbers(%a: i8, %b: i8, %s: si32, %u: ui32) -> i8 "DontInline|Pure" {
    %m = spirv.Constant -3 : si32
    %big = spirv.Constant 4000000000 : ui32
    %any = spirv.Undef : i8
    %0 = spirv.IAdd %a, %b {no_signed_wrap, no_unsigned_wrap} : i8
    %1 = spirv.ISub %s, %m {no_signed_wrap} : si32
    %2 = spirv.IMul %u, %big : ui32
    %3 = spirv.SNegate %a {no_signed_wrap} : i8
    %4 = spirv.UDiv %a, %b : i8
    %5 = spirv.UMod %a, %b : i8
    %6 = spirv.SDiv %a, %b : i8
    %7 = spirv.SRem %a, %b : i8
    %8 = spirv.SMod %a, %b : i8
    %9 = spirv.IAddCarry %a, %b : !spirv.struct<(i8, i8)>
    %10 = spirv.ISubBorrow %a, %b : !spirv.struct<(i8, i8)>
    %11 = spirv.UMulExtended %a, %b : !spirv.struct<(i8, i8)>
    %12 = spirv.SMulExtended %a, %b : !spirv.struct<(i8, i8)>
    %13 = spirv.BitwiseAnd %a, %any : i8
    %14 = spirv.BitwiseOr %a, %b : i8
    %15 = spirv.BitwiseXor %a, %b : i8
    %16 = spirv.Not %a : i8
    %17 = spirv.BitCount %a : i8
    %18 = spirv.BitReverse %u : ui32
    %19 = spirv.ShiftLeftLogical %a, %u {no_unsigned_wrap} : i8, ui32
    %20 = spirv.ShiftRightLogical %u, %a : ui32, i8
    %21 = spirv.ShiftRightArithmetic %a, %b : i8, i8
    %22 = spirv.UConvert %a : i8 to i16
    %23 = spirv.SConvert %s : si32 to i8
    %24 = spirv.Bitcast %s : si32 to ui32
    spirv.ReturnValue %13 : i8
  }

  spirv.func @truths(%a: i8, %b: i8) -> i8 "None" {
    %yes = spirv.Constant true
    %0 = spirv.IEqual %a, %b : i8
    %1 = spirv.INotEqual %a, %b : i8
    %2 = spirv.SLessThan %a, %b : i8
    %3 = spirv.SLessThanEqual %a, %b : i8
    %4 = spirv.SGreaterThan %a, %b : i8
    %5 = spirv.SGreaterThanEqual %a, %b : i8
    %6 = spirv.ULessThan %a, %b : i8
    %7 = spirv.ULessThanEqual %a, %b : i8
    %8 = spirv.UGreaterThan %a, %b : i8
    %9 = spirv.UGreaterThanEqual %a, %b : i8
    %10 = spirv.LogicalAnd %2, %yes : i1
    %11 = spirv.LogicalOr %10, %8 : i1
    %12 = spirv.LogicalNot %11 : i1
    %13 = spirv.LogicalEqual %12, %0 : i1
    %14 = spirv.LogicalNotEqual %13, %5 : i1
    %15 = spirv.Select %14, %a, %b : i1, i8
    spirv.ReturnValue %15 : i8
  }

  spirv.func @composites(%a: i8, %c: i1) -> vector<2xi8> "None" {
    %pair = spirv.Constant dense<[1, -2]> : vector<2xi8>
    %ones = spirv.Constant dense<1> : vector<2xi8>
    %rows = spirv.Constant [[1 : i8, 2 : i8], [3 : i8, 4 : i8]] : !spirv.array<2 x !spirv.array<2 x i8>>
    %0 = spirv.CompositeConstruct %a, %c : (i8, i1) -> !spirv.struct<(i8, i1)>
    %1 = spirv.CompositeConstruct %pair, %a : (vector<2xi8>, i8) -> vector<3xi8>
    %2 = spirv.CompositeExtract %rows[1 : i32, 0 : i32] : !spirv.array<2 x !spirv.array<2 x i8>>
    %3 = spirv.CompositeInsert %2, %pair[0 : i32] : i8 into vector<2xi8>
    %4 = spirv.VectorShuffle [2 : i32, 3 : i32] %1, %3 : vector<3xi8>, vector<2xi8> -> vector<2xi8>
    %5 = spirv.VectorExtractDynamic %4[%a] : vector<2xi8>, i8
    %6 = spirv.VectorInsertDynamic %5, %3[%a] : vector<2xi8>, i8
    %7 = spirv.ULessThan %6, %pair : vector<2xi8>
    %8 = spirv.Select %7, %6, %ones : vector<2xi1>, vector<2xi8>
    %9 = spirv.Bitcast %8 : vector<2xi8> to i16
    spirv.ReturnValue %8 : vector<2xi8>
  }

  spirv.func @variables(%a: i8) -> i8 "None" {
    %sevens = spirv.Constant [7 : i8, 7 : i8] : !spirv.array<2 x i8>
    %array = spirv.Variable init(%sevens) : !spirv.ptr<!spirv.array<2 x i8>, Function>
    %plain = spirv.Variable : !spirv.ptr<i8, Function>
    %p = spirv.AccessChain %array[%a] : !spirv.ptr<!spirv.array<2 x i8>, Function>, i8 -> !spirv.ptr<i8, Function>
    %0 = spirv.Load "Function" %p : i8
    spirv.Store "Function" %plain, %0 : i8
    %1 = spirv.Load "Function" %plain : i8
    spirv.ReturnValue %1 : i8
  }

  spirv.func @control(%n: i8, %c: i1) -> i8 "None" {
    %zero = spirv.Constant 0 : i8
    %one = spirv.Constant 1 : i8
    %limit = spirv.mlir.selection control(Flatten) -> i8 {
      spirv.BranchConditional %c, ^then, ^end(%n : i8)
    ^then:
      spirv.FunctionCall @show(%n) : (i8) -> ()
      spirv.Branch ^end(%one : i8)
    ^end(%chosen: i8):
      spirv.mlir.merge %chosen : i8
    }
    spirv.mlir.selection {
      spirv.Switch %n : i8, [default: ^end, 3: ^leave, -1: ^never]
    ^leave:
      spirv.ReturnValue %one : i8
    ^never:
      spirv.Unreachable
    ^end:
      spirv.mlir.merge
    }
    %total = spirv.mlir.loop control(DontUnroll) -> i8 {
      spirv.Branch ^head(%zero, %zero : i8, i8)
    ^head(%i: i8, %sum: i8):
      %more = spirv.SLessThan %i, %limit : i8
      spirv.BranchConditional %more, ^next, ^end
    ^next:
      %larger = spirv.IAdd %sum, %i : i8
      %following = spirv.IAdd %i, %one : i8
      spirv.Branch ^head(%following, %larger : i8, i8)
    ^end:
      spirv.mlir.merge %sum : i8
    }
    spirv.ReturnValue %total : i8
  }

  spirv.func @main() "None" {
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @main
  spirv.ExecutionMode @main "LocalSize", 1, 1, 1
}

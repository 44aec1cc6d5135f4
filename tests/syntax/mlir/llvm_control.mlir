llvm.func @log(i8 {llvm.noundef, llvm.signext}) attributes {memory_effects = #llvm.memory_effects<other = none, argMem = none, inaccessibleMem = readwrite, errnoMem = none, targetMem0 = none, targetMem1 = none>, no_unwind, will_return}

llvm.func internal unnamed_addr fastcc @same(%a: i8 {llvm.returned}) -> (i8 {llvm.noundef, llvm.range = #llvm.constant_range<i8, -3, 5>}) attributes {dso_local, passthrough = ["mustprogress", "norecurse"]} {
  llvm.return %a : i8
}

llvm.func @loop(%a: i8, %c: i1) {
  llvm.call @log(%a) {will_return} : (i8 {llvm.noundef}) -> ()
  %b = llvm.call fastcc @same(%a) : (i8) -> (i8 {llvm.noundef})
  llvm.br ^head(%a : i8)
^head(%x: i8):
  llvm.cond_br %c, ^head(%b : i8), ^exit {loop_annotation = #llvm.loop_annotation<mustProgress = true>}
^exit:
  llvm.switch %x : i8, ^never [-1: ^head(%x : i8), 2: ^done]
^done:
  llvm.switch %x : i8, ^end []
^never:
  llvm.unreachable
^end:
  llvm.return
}

llvm.func @through(%f: !llvm.ptr, %a: i8) -> i8 {
  %r = llvm.call %f(%a) : !llvm.ptr, (i8) -> i8
  llvm.return %r : i8
}

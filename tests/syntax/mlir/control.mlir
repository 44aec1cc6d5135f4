func.func private @"log it"(i8 {llvm.noundef}) -> (i8 {llvm.noundef})

func.func @branches(%a: i8, %c: i1) -> i8 attributes {llvm.emit_c_interface, no_inline} {
  cf.assert %c, "a \22quoted\22 line\0A"
  cf.br ^first
^second(%x: i8):
  vector.print %later : i8
  cf.switch %x : i8, [default: ^end(%a : i8), -1: ^never, 3: ^end(%later : i8)]
^first:
  %later = arith.constant 7 : i8
  cf.cond_br %c, ^second(%later : i8), ^only
^only:
  cf.switch %c : i1, [default: ^never, 1: ^end(%a : i8)]
^never:
  ub.unreachable
^end(%result: i8):
  %logged = func.call @"log it"(%result) {arg_attrs = [{llvm.noundef}]} : (i8) -> i8
  return %logged : i8
}

func.func @regions(%a: i8, %n: index, %c: i1) -> i8 {
  scf.for %i = %n to %n step %n {
    scf.if %c {
      vector.print %i : index
    }
  }
  %sums:2 = scf.for unsigned %i = %a to %a step %a iter_args(%x = %a, %y = %c) -> (i8, i1) : i8 {
    %next = scf.if %y -> (i8) {
      %v = arith.addi %x, %i : i8
      scf.yield %v : i8
    } else {
      %v = arith.subi %x, %i : i8
      scf.yield %v : i8
    }
    scf.yield %next, %c : i8, i1
  }
  %last = scf.while (%x = %sums#0) : (i8) -> i8 {
    scf.condition(%sums#1) %x : i8
  } do {
  ^body(%y: i8):
    scf.yield %y : i8
  }
  scf.while : () -> () {
    scf.condition(%c)
  } do {
    scf.yield
  }
  %picked = scf.index_switch %n -> i8
  case -1 {
    scf.yield %last : i8
  }
  case 2 {
    scf.yield %sums#0 : i8
  }
  default {
    scf.yield %a : i8
  }
  return %picked : i8
}

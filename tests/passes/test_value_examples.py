"""What each pass makes of small programs. A line marked - goes, and a line marked + comes."""

import subprocess

import pytest

import ukernel
from tools import tool

EXAMPLES = []


def example(name, diff, *remarks):
    EXAMPLES.append(pytest.param(name, diff, remarks, id=f"{name}-{len(EXAMPLES)}"))


def side(diff, mark):
    return "".join(line[1:] + "\n" for line in diff.splitlines() if line[:1] in (" ", mark))


example(
    "canonicalize",
    """
 define i1 @f(i4 %x, i1 %c) {
-  %a = add i4 0, %x
-  %m = mul nuw nsw i4 %a, 4
-  %n = mul nsw i4 %m, -8
-  %q = udiv i4 %n, -3
+  %m = shl nuw nsw i4 %x, 2
+  %n = shl i4 %m, 3
+  %v0 = icmp ult i4 %n, -3
+  %q = select i1 %v0, i4 0, i4 1
   %next = add nsw i4 %q, 1
-  %more = icmp sgt i4 %next, %q
   %wraps = icmp ugt i4 %next, %q
-  %r = select i1 %c, i1 %more, i1 %wraps
+  %wraps.fr = freeze i1 %wraps
+  %r = or i1 %c, %wraps.fr
   %s = select i1 %c, i1 %r, i1 undef
   ret i1 %s
 }
""",
    "rewrote %m = mul nuw nsw %a, 4 as shl nuw nsw %a, 2 (cheaper op)",
    "kept the undef arm of %s: %r may be poison, which is worse than undef",
)
example(
    "canonicalize",
    """
 func.func @f(%x: i4, %c: i1, %d: i1) -> (index, i1) {
   %i = arith.index_cast %x : i4 to index
   %four = index.constant 4
   %false = arith.constant false
-  %m = index.mul %i, %four
-  %r = arith.select %c, %d, %false : i1
+  %0 = arith.constant 2 : index
+  %m = index.shl %i, %0
+  %d.fr = llvm.freeze %d : i1
+  %r = arith.andi %c, %d.fr : i1
   return %m, %r : index, i1
 }
""",
)
example(
    "gvn",
    """
 define i4 @f(i4 %x, i4 %y) {
 entry:
   %t = add i4 %x, 1
   %c = icmp eq i4 %t, %y
   br i1 %c, label %same, label %other
 same:
-  %w = add i4 1, %x
-  %s = select i1 %c, i4 %w, i4 0
+  %s = select i1 true, i4 %y, i4 0
   br label %end
 other:
   switch i4 %t, label %end [ i4 3, label %three ]
 three:
   br label %end
 end:
-  %r = phi i4 [ %s, %same ], [ %t, %other ], [ %t, %three ]
+  %r = phi i4 [ %s, %same ], [ %t, %other ], [ 3, %three ]
   ret i4 %r
 }
""",
    "replaced %w by the earlier %t",
    "used %y for %t: a branch on the way here showed that they are equal",
)
example(
    "gvn",
    """
 func.func @f(%x: i4, %y: i4) -> (i4, i1) {
   %c = arith.cmpi ne, %x, %y : i4
   %r, %b = scf.if %c -> (i4, i1) {
-    scf.yield %x, %c : i4, i1
+    %true = arith.constant true
+    scf.yield %x, %true : i4, i1
   } else {
-    scf.yield %x, %c : i4, i1
+    %false = arith.constant false
+    scf.yield %y, %false : i4, i1
   }
   return %r, %b : i4, i1
 }
""",
)
example(
    "sccp",
    """
 define i4 @f(i1 %again) {
 entry:
   br label %loop
 loop:
-  %k = phi i4 [ 1, %entry ], [ %next, %latch ]
-  %odd = icmp ne i4 %k, 1
-  br i1 %odd, label %never, label %latch
+  br i1 false, label %never, label %latch
 never:
   br label %latch
 latch:
-  %next = phi i4 [ 2, %never ], [ %k, %loop ]
   br i1 %again, label %loop, label %end
 end:
-  ret i4 %next
+  ret i4 1
 }
""",
    "replaced %k by 1, its only value",
)
example(
    "sccp",
    """
 func.func @f(%n: i4) -> i4 {
   %one = arith.constant 1 : i4
+  %c1 = arith.constant 1 : i4
   %r = scf.for %i = %one to %n step %one iter_args(%k = %one) -> (i4) : i4 {
-    %square = arith.muli %k, %k : i4
+    %square = arith.constant 1 : i4
     scf.yield %square : i4
   }
-  return %r : i4
+  return %c1 : i4
 }
""",
)
example(
    "hoist",
    """
 define i4 @f(i4 %x, i1 %c) {
 entry:
+  %a = add nsw i4 %x, 1
+  %half = udiv i4 %a, 2
   br i1 %c, label %then, label %else
 then:
-  %a = add nsw i4 %x, 1
-  %half = udiv i4 %a, 2
   %q = udiv i4 %half, %x
   ret i4 %q
 else:
   ret i4 0
 }
""",
    "left %q in the block then: udiv has no side effects, but is safe to run early only if the "
    "divisor is a constant other than 0",
)
example(
    "hoist",
    """
 func.func @f(%x: i4, %c: i1, %d: i1) {
+  %a = arith.addi %x, %x : i4
   scf.if %c {
     scf.if %d {
-      %a = arith.addi %x, %x : i4
       vector.print %a : i4
     }
   }
   return
 }
""",
    "hoisted %a out of the scf.if",
)
example(
    "sink",
    """
 define i4 @f(i4 %x, i1 %c) {
 entry:
-  %a = add i4 %x, 1
-  %q = udiv i4 1, %a
   %once = freeze i4 %x
   br i1 %c, label %then, label %loop
 then:
+  %a = add i4 %x, 1
+  %q = udiv i4 1, %a
   ret i4 %q
 loop:
   %zero = icmp eq i4 %once, 0
   br i1 %zero, label %loop, label %end
 end:
   ret i4 0
 }
""",
    "did not sink %once: its users are in a loop, where it would run again and again",
)
example(
    "sink",
    """
 func.func @f(%x: i4, %c: i1) {
-  %q = arith.divui %x, %x : i4
   scf.if %c {
+    %q = arith.divui %x, %x : i4
     vector.print %q : i4
   }
   return
 }
""",
)
example(
    "insert-freeze",
    """
 define i2 @f(i2 %x, i2 noundef %y, i2 %once) {
-  %a = add i2 %x, %x
+  %x.fr = freeze i2 %x
+  %a = add i2 %x.fr, %x.fr
   %b = add i2 %y, %y
   %u = and i2 %once, undef
-  %r = sub i2 %u, %u
+  %u.fr = freeze i2 %u
+  %r = sub i2 %u.fr, %u.fr
   ret i2 %r
 }
""",
    "did not freeze %y: it cannot be undef or poison",
)
example(
    "insert-freeze",
    """
 func.func @f(%i: index) -> i4 {
   %u = llvm.mlir.undef : i4
-  %r = arith.subi %u, %u : i4
+  %u.fr = llvm.freeze %u : i4
+  %r = arith.subi %u.fr, %u.fr : i4
   %j = index.add %i, %i
   return %r : i4
 }
""",
    "did not freeze %i: MLIR has no freeze for index",
)
example(
    "push-freeze",
    """
 define i4 @f(i4 %x, i4 %n) {
   %s = shl i4 %x, %n
-  %a = add nsw i4 %s, 1
-  %b = shl nuw i4 %a, 1
-  %f = freeze i4 %b
-  ret i4 %f
+  %s.fr = freeze i4 %s
+  %a = add i4 %s.fr, 1
+  %b = shl i4 %a, 1
+  ret i4 %b
 }
""",
    "pushed the freeze of %a onto %s, and dropped nsw",
    "left the freeze of %s where it is: shl may give poison even if its operands are numbers",
)
example(
    "push-freeze",
    """
 llvm.func @f(%x: i4) -> i4 {
-  %a = llvm.mul %x, %x overflow<nsw> : i4
-  %f = llvm.freeze %a : i4
-  llvm.return %f : i4
+  %x.fr = llvm.freeze %x : i4
+  %a = llvm.mul %x.fr, %x.fr : i4
+  llvm.return %a : i4
 }
""",
)
example(
    "drop-freeze",
    """
 define i4 @f(i4 noundef %x, i1 %again) {
 entry:
   br label %loop
 loop:
   %i = phi i4 [ %x, %entry ], [ %next, %loop ]
-  %needless = freeze i4 %i
-  %next = add i4 %needless, 1
+  %next = add i4 %i, 1
   br i1 %again, label %loop, label %end
 end:
   %risky = add nsw i4 %next, 1
   %needed = freeze i4 %risky
   ret i4 %needed
 }
""",
    "kept %needed: its operand may be undef or poison",
)
example(
    "drop-freeze",
    """
 func.func @f(%x: i4) -> i4 {
   %a = llvm.freeze %x : i4
-  %b = llvm.freeze %a : i4
-  return %b : i4
+  return %a : i4
 }
""",
)
example(
    "spite",
    """
 define i4 @f(i4 %x, i4 %y) {
+  %spite = add i4 poison, poison
+  %spite.1 = udiv i4 poison, 1
   %a = add i4 %x, %y
   %q = udiv i4 %a, %y
   ret i4 %q
 }
""",
    "inserted udiv poison, 1, which is declared safe to run anywhere",
)
example(
    "spite",
    """
 func.func @f(%x: i4) {
+  %0 = ub.poison : i4
+  %spite = arith.muli %0, %0 : i4
   %a = arith.muli %x, %x : i4
   vector.print %a : i4
   return
 }
""",
    "inserted no vector.print: vector.print may have side effects",
)
example(
    "cse",
    """
 define i4 @f(i4 %x) {
-  %a = add nuw nsw i4 %x, 1
-  %b = add nuw i4 %x, 1
-  ret i4 %b
+  %a = add nuw i4 %x, 1
+  ret i4 %a
 }
""",
    "replaced %b by the earlier %a, which loses nsw",
)
example(
    "licm:guarded",
    """
 define void @f(i4 %k, i1 %again) {
 entry:
   %nonzero = icmp ne i4 %k, 0
-  br i1 %nonzero, label %loop, label %end
+  br i1 %nonzero, label %preheader, label %end
+preheader:
+  %q = udiv i4 1, %k
+  br label %loop
 loop:
   br i1 %again, label %body, label %end
 body:
-  %q = udiv i4 1, %k
   %overflows = sdiv i4 -8, %k
   br label %loop
 end:
   ret void
 }
""",
)
example(
    "licm:guarded",
    """
 func.func @f(%k: i4, %n: i4) {
   %zero = arith.constant 0 : i4
   %one = arith.constant 1 : i4
   %positive = arith.cmpi sgt, %k, %zero : i4
   scf.if %positive {
+    %q = arith.divsi %n, %k : i4
     scf.for %i = %zero to %n step %one : i4 {
-      %q = arith.divsi %n, %k : i4
       %r = arith.divsi %k, %n : i4
     }
   }
   return
 }
""",
)
example(
    "fold",
    """
 define i4 @f() {
-  %a = add i4 1, 2
-  %q = udiv i4 %a, 0
+  %q = udiv i4 3, 0
   ret i4 %q
 }
""",
    "rewrote %a = add 1, 2 as 3",
    "did not fold %q: udiv 3, 0 may be UB, not a value",
)
example(
    "dce",
    """
 define void @f(i4 %x) {
-  %q = udiv i4 1, %x
   ret void
 }
""",
    "deleted %q, which nothing uses",
)


@pytest.mark.parametrize(("name", "diff", "remarks"), EXAMPLES)
def test_a_pass_gives_the_expected_program(name, diff, remarks):
    before = ukernel.parse(side(diff, "-"))
    after = before.apply(name)
    assert after.text.split() == side(diff, "+").split(), after.text
    assert set(remarks) <= {remark.text for remark in after.remarks}
    assert ukernel.check(before, after).verdict == "refines"


def test_the_real_tools_accept_the_expected_programs():
    texts = [side(case.values[1], "+") for case in EXAMPLES]
    llvm = "".join(t.replace("@f", f"@f{i}") for i, t in enumerate(texts) if "define" in t)
    mlir = "".join(t.replace("@f", f"@f{i}") for i, t in enumerate(texts) if "define" not in t)
    for name, text in (("llvm-as", llvm), ("mlir-opt", mlir)):
        ran = subprocess.run([tool(name), "-o", "-"], input=text.encode(), capture_output=True)
        assert ran.returncode == 0, ran.stderr.decode()

; ModuleID = 'count.c'
source_filename = "count.c"
target triple = "x86_64-pc-linux-gnu"

$count = comdat any
@table = private unnamed_addr constant [2 x i8] c"a\00", align 1, !annotation !9

/* The kinds of decoration that compilers put around a function. */
define linkonce_odr dso_local zeroext i8 @count(i8 noundef %0) local_unnamed_addr #0 comdat align 2 !dbg !4 {
    #dbg_value(i8 %0, !7, !DIExpression(), !8)
  br label %2, !dbg !8

2:                                                ; preds = %2, %1
  %3 = phi i8 [ %0, %1 ], [ %4, %2 ], !dbg !8
  %4 = tail call i8 @llvm.usub.sat.i8(i8 %3, i8 1) #1, !dbg !8, !range !12
  %5 = icmp eq i8 %4, 0, !annotation !{!"hello"}
  br i1 %5, label %6, label %2, !prof !13, !llvm.loop !10

6:
  ret i8 %4
}

declare i8 @llvm.usub.sat.i8(i8, i8) #1
declare i32 @puts(ptr noundef captures(none)) #1

attributes #0 = { nofree memory(none) uwtable "target-cpu"="x86-64" "stackrealign" }
attributes #1 = { nounwind }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "count.c", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!4 = distinct !DISubprogram(name: "count", file: !1, type: !5, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!5 = !DISubroutineType(types: !{})
!6 = !DIBasicType(name: "char", size: 8, encoding: DW_ATE_unsigned_char)
!7 = !DILocalVariable(name: "n", arg: 1, scope: !4, type: !6)
!8 = !DILocation(line: 1, column: 1, scope: !4)
!9 = !{}
!10 = distinct !{!10, !8, !11}
!11 = !{!"llvm.loop.mustprogress"}
!12 = !{i8 0, i8 -1}
!13 = !{!"branch_weights", i32 1, i32 9}

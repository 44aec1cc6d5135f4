define i32 @nvptx() {
  %lane = call i32 @llvm.nvvm.read.ptx.sreg.laneid()
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %threads = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  call void @llvm.nvvm.barrier0()
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %here = call i32 @llvm.nvvm.activemask()
  ret i32 %here
}

define i32 @amdgpu(i1 %vote) {
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  call void @llvm.amdgcn.s.barrier()
  %votes = call i64 @llvm.amdgcn.ballot.i64(i1 %vote)
  %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %item)
  %add = call i32 @llvm.amdgcn.wave.reduce.add.i32(i32 %item, i32 0)
  %and = call i32 @llvm.amdgcn.wave.reduce.and.i32(i32 %item, i32 0)
  %or = call i32 @llvm.amdgcn.wave.reduce.or.i32(i32 %item, i32 0)
  %xor = call i32 @llvm.amdgcn.wave.reduce.xor.i32(i32 %item, i32 0)
  %umin = call i32 @llvm.amdgcn.wave.reduce.umin.i32(i32 %item, i32 0)
  %umax = call i32 @llvm.amdgcn.wave.reduce.umax.i32(i32 %item, i32 0)
  %min = call i32 @llvm.amdgcn.wave.reduce.min.i32(i32 %item, i32 0)
  %max = call i32 @llvm.amdgcn.wave.reduce.max.i32(i32 %item, i32 0)
  ret i32 %max
}

declare i64 @llvm.amdgcn.ballot.i64(i1)
declare i32 @llvm.amdgcn.readfirstlane.i32(i32)
declare void @llvm.amdgcn.s.barrier()
declare i32 @llvm.amdgcn.wave.reduce.add.i32(i32, i32)
declare i32 @llvm.amdgcn.wave.reduce.and.i32(i32, i32)
declare i32 @llvm.amdgcn.wave.reduce.max.i32(i32, i32)
declare i32 @llvm.amdgcn.wave.reduce.min.i32(i32, i32)
declare i32 @llvm.amdgcn.wave.reduce.or.i32(i32, i32)
declare i32 @llvm.amdgcn.wave.reduce.umax.i32(i32, i32)
declare i32 @llvm.amdgcn.wave.reduce.umin.i32(i32, i32)
declare i32 @llvm.amdgcn.wave.reduce.xor.i32(i32, i32)
declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.nvvm.activemask()
declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32)
declare void @llvm.nvvm.barrier0()
declare i32 @llvm.nvvm.read.ptx.sreg.laneid()
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

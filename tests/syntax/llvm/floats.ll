define nofpclass(nan inf) float @reals(float %x, <2 x double> %v, half %h, i8 %n) {
  %neg = fneg nnan float %x
  %sum = fadd fast float %x, 1.5
  %diff = fsub nnan ninf float -0.0, %x
  %prod = fmul <2 x double> %v, <double 0.1, double 1.0e+30>
  %quot = fdiv half %h, 0xH7C00
  %rest = frem float %x, 0x7FF8000020000000
  %less = fcmp ninf olt <2 x double> %v, splat (double 5.0e-324)
  %never = fcmp false float %x, 0.10000000149011612
  %short = fptrunc float %x to half
  %long = fpext nnan float %x to double
  %u = fptoui float %x to i8
  %s = fptosi <2 x double> %v to <2 x i8>
  %fromu = uitofp nneg i8 %n to float
  %froms = sitofp i8 %n to half
  %pick = select nnan <2 x i1> %less, <2 x double> %v, <2 x double> %prod
  %bits = bitcast float %x to i32
  %fabs = call float @llvm.fabs.f32(float %x)
  %sqrt = call float @llvm.sqrt.f32(float %x)
  %floor = call float @llvm.floor.f32(float %x)
  %ceil = call float @llvm.ceil.f32(float %x)
  %trunc = call float @llvm.trunc.f32(float %x)
  %round = call float @llvm.round.f32(float %x)
  %roundeven = call float @llvm.roundeven.f32(float %x)
  %rint = call float @llvm.rint.f32(float %x)
  %nearbyint = call float @llvm.nearbyint.f32(float %x)
  %copysign = call float @llvm.copysign.f32(float %x, float %x)
  %minnum = call float @llvm.minnum.f32(float %x, float %x)
  %maxnum = call float @llvm.maxnum.f32(float %x, float %x)
  %minimum = call float @llvm.minimum.f32(float %x, float %x)
  %maximum = call float @llvm.maximum.f32(float %x, float %x)
  %fma = call nnan float @llvm.fma.f32(float %x, float %x, float %x)
  %fmuladd = call nnan float @llvm.fmuladd.f32(float %x, float %x, float %x)
  %class = call i1 @llvm.is.fpclass.f32(float %x, i32 519)
  %fadd = call double @llvm.vector.reduce.fadd.v2f64(double 1.0, <2 x double> %v)
  %fmul = call double @llvm.vector.reduce.fmul.v2f64(double 1.0, <2 x double> %v)
  %fmin = call double @llvm.vector.reduce.fmin.v2f64(<2 x double> %v)
  %fmax = call double @llvm.vector.reduce.fmax.v2f64(<2 x double> %v)
  %fminimum = call double @llvm.vector.reduce.fminimum.v2f64(<2 x double> %v)
  %fmaximum = call double @llvm.vector.reduce.fmaximum.v2f64(<2 x double> %v)
  ret float %sum
}

declare float @llvm.ceil.f32(float)
declare float @llvm.copysign.f32(float, float)
declare float @llvm.fabs.f32(float)
declare float @llvm.floor.f32(float)
declare float @llvm.fma.f32(float, float, float)
declare float @llvm.fmuladd.f32(float, float, float)
declare i1 @llvm.is.fpclass.f32(float, i32 immarg)
declare float @llvm.maximum.f32(float, float)
declare float @llvm.maxnum.f32(float, float)
declare float @llvm.minimum.f32(float, float)
declare float @llvm.minnum.f32(float, float)
declare float @llvm.nearbyint.f32(float)
declare float @llvm.rint.f32(float)
declare float @llvm.round.f32(float)
declare float @llvm.roundeven.f32(float)
declare float @llvm.sqrt.f32(float)
declare float @llvm.trunc.f32(float)
declare double @llvm.vector.reduce.fadd.v2f64(double, <2 x double>)
declare double @llvm.vector.reduce.fmax.v2f64(<2 x double>)
declare double @llvm.vector.reduce.fmaximum.v2f64(<2 x double>)
declare double @llvm.vector.reduce.fmin.v2f64(<2 x double>)
declare double @llvm.vector.reduce.fminimum.v2f64(<2 x double>)
declare double @llvm.vector.reduce.fmul.v2f64(double, <2 x double>)

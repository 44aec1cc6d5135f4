func.func @arithmetic(%a: f32, %b: f32) -> i1 {
  %sum = arith.addf %a, %b : f32
  %difference = arith.subf %a, %b fastmath<nnan> : f32
  %product = arith.mulf %a, %b fastmath<nnan,ninf> : f32
  %quotient = arith.divf %a, %b fastmath<fast> : f32
  %rest = arith.remf %a, %b : f32
  %negated = arith.negf %a fastmath<nsz> : f32
  %least = arith.minimumf %a, %b : f32
  %most = arith.maximumf %a, %b : f32
  %low = arith.minnumf %a, %b : f32
  %high = arith.maxnumf %a, %b : f32
  %less = arith.cmpf ult, %a, %b fastmath<ninf> : f32
  return %less : i1
}

func.func @conversions(%a: vector<2xf32>, %n: i8) {
  %wide = arith.extf %a : vector<2xf32> to vector<2xf64>
  %narrow = arith.truncf %a : vector<2xf32> to vector<2xf16>
  %unsigned = arith.fptoui %a : vector<2xf32> to vector<2xi8>
  %signed = arith.fptosi %a : vector<2xf32> to vector<2xi8>
  %x = arith.uitofp %n : i8 to f16
  %y = arith.sitofp %n : i8 to f64
  return
}

func.func @math(%a: f64, %n: i8) {
  %magnitude = math.absf %a : f64
  %signed = math.copysign %magnitude, %a : f64
  %root = math.sqrt %a fastmath<afn> : f64
  %fused = math.fma %a, %a, %root : f64
  %down = math.floor %a : f64
  %up = math.ceil %a : f64
  %whole = math.trunc %a : f64
  %near = math.round %a : f64
  %even = math.roundeven %a : f64
  %size = math.absi %n : i8
  %ones = math.ctpop %n : i8
  %leading = math.ctlz %n : i8
  %trailing = math.cttz %n : i8
  return
}

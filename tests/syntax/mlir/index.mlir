func.func @indices(%a: index, %b: index) -> index {
  %minus = index.constant -1
  %no = index.bool.constant false
  %size = index.sizeof
  %less = index.cmp ult(%a, %b)
  %casts = index.casts %a : index to i8
  %castu = index.castu %casts : i8 to index
  %add = index.add %a, %b
  %sub = index.sub %a, %b
  %mul = index.mul %a, %b
  %minu = index.minu %a, %b
  %maxu = index.maxu %a, %b
  %mins = index.mins %a, %b
  %maxs = index.maxs %a, %b
  %divu = index.divu %a, %b
  %divs = index.divs %a, %b
  %ceildivu = index.ceildivu %a, %b
  %ceildivs = index.ceildivs %a, %b
  %floordivs = index.floordivs %a, %b
  %remu = index.remu %a, %b
  %rems = index.rems %a, %b
  %and = index.and %a, %b
  %or = index.or %a, %b
  %xor = index.xor %a, %b
  %shl = index.shl %a, %b
  %shru = index.shru %a, %b
  %shrs = index.shrs %a, %b
  return %add : index
}

func.func @left_by_passes(%i: index, %n: index, %s: tensor<?xindex>) {
  %at = affine.apply affine_map<(d0)[s0] -> (d0 * s0 + s0 floordiv 2)>(%i)[%n]
  %least = affine.min affine_map<(d0)[s0] -> (4, s0 - d0)>(%i)[%n]
  %most = affine.max affine_map<(d0) -> (d0, 0)>(%i)
  %wide = builtin.unrealized_conversion_cast %i : index to i64
  %same = shape.shape_eq %s, %s : tensor<?xindex>, tensor<?xindex>
  %fits = shape.is_broadcastable %s, %s : tensor<?xindex>, tensor<?xindex>
  return
}

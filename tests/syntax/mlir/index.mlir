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

"""The data layout that a target triple implies, where a module states none.

`opt` fills in the layout before any pass runs. Here are its sizes, alignments and byte order.
"""

import re

from ukernel.ir.layout import DataLayout

_WIDE = "i64:64-i128:128"
_SMALL_IN_WORDS = "i8:8:32-i16:16:32"
_OPENCL = "i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024"
_NVPTX = f"p6:32:32-{_WIDE}-i256:256-v16:16-v32:32"
_AMDGPU = "p2:32:32-p3:32:32-p5:32:32-p6:32:32"
_WINDOWS = "^[^-]*-(windows|win32|mingw|cygwin)"
_LINUX = "^[^-]*-linux"

# An architecture, what the rest of the triple must hold, and the layout. The first match counts.
# As in `opt`, the parts are known by their places: vendor, system, environment.
_LAYOUTS = (
    ("|unknown", "", ""),
    ("x86_64h?|amd64", "^[^-]*-[^-]*-.*x32", f"p:32:32-{_WIDE}"),
    ("x86_64h?|amd64", "", _WIDE),
    ("i[3-6]86", _WINDOWS, f"p:32:32-{_WIDE}-a:0:32"),
    ("i[3-6]86", "linux|bsd|apple|^(unknown|-)*$", "p:32:32-i128:128-f64:32:64"),
    ("aarch64|arm64e?", f"^apple-(mac|darwin|ios)|{_WINDOWS}", _WIDE),
    (
        "aarch64|arm64",
        "(linux|bsd|none)(?!.*(ilp32|macho))|^(unknown|-)*$",
        f"{_SMALL_IN_WORDS}-{_WIDE}",
    ),
    ("aarch64_be", "linux(?!.*ilp32)|^(unknown|-)*$", f"E-{_SMALL_IN_WORDS}-{_WIDE}"),
    (r"(arm|thumb)(v\d[a-m]*)?(?<!eb)", "eabi|android", "p:32:32-i64:64-v128:64:128-a:0:32"),
    ("armeb", "eabi", "E-p:32:32-i64:64-v128:64:128-a:0:32"),
    ("riscv32", "", "p:32:32-i64:64"),
    ("riscv64|loongarch64|bpfel|wasm64", "", _WIDE),
    ("bpfeb|sparcv9", "", f"E-{_WIDE}"),
    ("wasm32", "", f"p:32:32-{_WIDE}"),
    ("powerpc|ppc", "linux", "E-p:32:32-i64:64"),
    ("powerpc64|ppc64", _LINUX, f"E-{_WIDE}-v256:256:256-v512:512:512"),
    ("powerpc64le|ppc64le", _LINUX, f"{_WIDE}-v256:256:256-v512:512:512"),
    ("powerpc64|ppc64", "linux|bsd", f"E-{_WIDE}"),
    ("powerpc64le|ppc64le", "linux|bsd", _WIDE),
    ("s390x", "linux", "E-i1:8:16-i8:8:16-i64:64-v128:64-a:8:16"),
    ("mips", "linux(-gnu|-musl)?$", f"E-p:32:32-{_SMALL_IN_WORDS}-i64:64"),
    ("mipsel", "linux(-gnu|-musl)?$", f"p:32:32-{_SMALL_IN_WORDS}-i64:64"),
    ("mips64", "linux(?!.*n32)", f"E-{_SMALL_IN_WORDS}-{_WIDE}"),
    ("mips64el", "linux(?!.*n32)", f"{_SMALL_IN_WORDS}-{_WIDE}"),
    ("avr", "", "p:16:8-i16:8-i32:8-i64:8-f32:8-f64:8-a:8"),
    ("msp430", "", "p:16:16-i32:16-i64:16-f32:16-f64:16-a:8"),
    ("nvptx", "", f"p:32:32-{_NVPTX}"),
    ("nvptx64", "", _NVPTX),
    ("amdgcn", "", f"{_AMDGPU}-{_OPENCL}-v2048:2048-ni:7:8:9"),
    ("spirv32", "", f"p:32:32-{_OPENCL}"),
    ("spir64|spirv|spirv64", "", _OPENCL),
)


def layout_for(triple: str) -> DataLayout:
    architecture, _, rest = triple.partition("-")
    for architectures, wanted, text in _LAYOUTS:
        if re.fullmatch(architectures, architecture) and re.search(wanted, rest):
            return DataLayout(text)
    reason = f"the data layout of the target {triple[:60]} is not known. State it in the module."
    return DataLayout(not_modeled=reason)

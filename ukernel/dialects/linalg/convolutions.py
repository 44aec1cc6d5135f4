"""linalg's convolutions and poolings. Each moves a window over an image.

The name of such an op spells the dimensions of its image and of its filter: n for the batch, c for
the channels, f for the filters, g for groups, m for a multiplier, and d, h and w for the space.
"""

from ukernel.dialects.linalg import bodies
from ukernel.dialects.linalg.bodies import Recipe
from ukernel.dialects.linalg.named import Named, define, specimen_of
from ukernel.ir.affine import AffineMap, Dim, Expression, combine
from ukernel.ir.nodes import Op
from ukernel.ir.rules import numbers_of
from ukernel.ir.types import I64, TensorType, as_signed
from ukernel.records import record
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.literals import as_tensor, read_literal
from ukernel.syntax.mlir.reader import Reader

_STEPS = ("dilations", "strides")


@record
class _Windowed(Named):
    """Each string has a letter for each loop or dimension. A capital is a place in the window."""

    loops: str = ""
    image: str = ""
    window: str = ""
    out: str = ""
    # How a pooling combines the elements under its window.
    pooling: str = ""

    @property
    def space(self) -> list[str]:
        return [letter for letter in self.image if letter in "dhw"]

    def recipe_of(self, op: Op | Draft) -> Recipe:
        return bodies.pooled(self.pooling) if self.pooling else bodies.product_added

    def count_inputs(self, draft: Draft) -> int:
        return 2

    def maps_for(self, reader: Reader, draft: Draft) -> tuple[AffineMap, ...]:
        dilations, strides = (self._take_steps(reader, draft, name) for name in _STEPS)

        def loop(letter: str) -> Dim:
            return Dim(self.loops.index(letter))

        def in_image(letter: str) -> Expression:
            if letter not in self.space:
                return loop(letter)
            start = combine("*", loop(letter), strides[letter])
            return combine("+", start, combine("*", loop(letter.upper()), dilations[letter]))

        indices = map(in_image, self.image), map(loop, self.window), map(loop, self.out)
        return tuple(AffineMap(len(self.loops), tuple(each)) for each in indices)

    def _take_steps(self, reader: Reader, draft: Draft, name: str) -> dict[str, int]:
        count, literal = len(self.space), None
        # The plainest convolutions, which have no batch, take no steps either.
        if "n" in self.image:
            literal = draft.properties.take(name, lambda: read_literal(reader.values))
        if literal is None:
            return dict.fromkeys(self.space, 1)
        if as_tensor(literal.type) != TensorType((count,), I64):
            raise draft.invalid(f"needs its {name} to be a tensor<{count}xi64>.")
        bits = literal.value if isinstance(literal.value, tuple) else (literal.value,) * count
        numbers = draft.attributes[name] = tuple(as_signed(each, 64) for each in bits)
        return dict(zip(self.space, numbers, strict=True))

    def show_maps(self, op: Op) -> str:
        entries = [
            f"{name} = dense<{list(numbers)}> : tensor<{len(numbers)}xi64>"
            for name in _STEPS
            if (numbers := numbers_of(op, name))
        ]
        return f" {{{', '.join(entries)}}}" if entries else ""


def _define(name: str, form: _Windowed, summary: str) -> None:
    define(name, form, summary, specimen_of([len(form.image), len(form.window), len(form.out)]))


# The name; then the loops, the image, the filter and the result.
_CONVOLUTIONS = """
    conv_1d                         wW          w       W       w
    conv_2d                         hwHW        hw      HW      hw
    conv_3d                         dhwDHW      dhw     DHW     dhw
    conv_1d_nwc_wcf                 nwfWc       nwc     Wcf     nwf
    conv_1d_ncw_fcw                 nfwcW       ncw     fcW     nfw
    conv_2d_nhwc_hwcf               nhwfHWc     nhwc    HWcf    nhwf
    conv_2d_nhwc_fhwc               nhwfHWc     nhwc    fHWc    nhwf
    conv_2d_nchw_fchw               nfhwcHW     nchw    fcHW    nfhw
    conv_2d_ngchw_fgchw             ngfhwcHW    ngchw   fgcHW   ngfhw
    conv_2d_ngchw_gfchw             ngfhwcHW    ngchw   gfcHW   ngfhw
    conv_2d_nhwgc_gfhwc             nhwgfHWc    nhwgc   gfHWc   nhwgf
    conv_3d_ndhwc_dhwcf             ndhwfDHWc   ndhwc   DHWcf   ndhwf
    conv_3d_ncdhw_fcdhw             nfdhwcDHW   ncdhw   fcDHW   nfdhw
    depthwise_conv_1d_nwc_wc        nwcW        nwc     Wc      nwc
    depthwise_conv_1d_ncw_cw        nwcW        ncw     cW      ncw
    depthwise_conv_1d_nwc_wcm       nwcmW       nwc     Wcm     nwcm
    depthwise_conv_2d_nhwc_hwc      nhwcHW      nhwc    HWc     nhwc
    depthwise_conv_2d_nchw_chw      nhwcHW      nchw    cHW     nchw
    depthwise_conv_2d_nhwc_hwcm     nhwcmHW     nhwc    HWcm    nhwcm
    depthwise_conv_3d_ndhwc_dhwc    ndhwDHWc    ndhwc   DHWc    ndhwc
    depthwise_conv_3d_ncdhw_cdhw    ndhwDHWc    ncdhw   cDHW    ncdhw
    depthwise_conv_3d_ndhwc_dhwcm   ndhwmDHWc   ndhwc   DHWcm   ndhwcm
"""
for _name, _loops, _image, _filter, _out in map(str.split, _CONVOLUTIONS.strip().splitlines()):
    _form = _Windowed(loops=_loops, image=_image, window=_filter, out=_out)
    _define(_name, _form, "Add to outs the products of a filter and each window of an image.")

_POOLINGS = {
    "nwc": "sum max min max_unsigned min_unsigned",
    "nhwc": "sum max min max_unsigned min_unsigned",
    "ndhwc": "sum max min",
    "ncw": "sum max",
    "nchw": "sum max",
}
for _image, _kinds in _POOLINGS.items():
    _window = "".join(letter for letter in _image if letter in "dhw").upper()
    for _kind in _kinds.split():
        _function = {"sum": "add", "max": "max_signed", "min": "min_signed"}.get(_kind, _kind)
        _form = _Windowed(
            loops=_image + _window, image=_image, window=_window, out=_image, pooling=_function
        )
        _summary = f"Fold each window of an image onto outs, by {_kind}."
        _define(f"pooling_{_image}_{_kind}", _form, _summary)

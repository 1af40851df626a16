"""Kernels so long that comparing each instruction with every other would take minutes."""

import pytest
from conftest import analyse

STEPS = 12000
START = """\
.version 8.0
.target sm_90
.address_size 64
.file 1 "absent.cu"
.visible .entry long_one(.param .u64 data)
{
.reg .b64 %a, %b, %row; .reg .b32 %t, %s, %x; .reg .f32 %f, %g; .reg .pred %p; .shared .align 4 .b8 tile[4096];
ld.param.u64 %a, [data]; mov.u32 %t, %tid.x; mul.wide.u32 %b, %t, 128; add.s64 %row, %a, %b;
mov.u32 %s, tile; mad.lo.u32 %s, %t, 128, %s; mov.f32 %f, 0f3F800000;
"""


@pytest.mark.parametrize(
    ("step", "rule", "counter", "each"),
    [
        ("ld.global.f32 %g, [%row+{far}]; add.f32 %f, %f, %g;", "uncoalesced-access", "global_load_sectors", 32),
        ("st.global.f32 [%row+{far}], %f;", "uncoalesced-access", "global_store_sectors", 32),
        ("st.shared.f32 [%s], %f;", "bank-conflict", "shared_wavefronts", 32),
        ("bar.sync 0;", "barrier-cost", None, 0),
        ("setp.lt.u32 %p, %t, 2; @%p bra L{i}; add.f32 %f, %f, %f; L{i}:", None, None, 0),
    ],
)
def test_every_line_is_counted_and_blamed(tmp_path, step, rule, counter, each):
    body = "".join(f".loc 1 {i + 1} 1\n{step.format(i=i, far=i * 4096)}\n" for i in range(STEPS))
    (tmp_path / "long.ptx").write_text(f"{START}{body}ret;\n}}\n")
    # With no machine code, since ptxas is itself far from linear.
    options = {"command": "check", "env": {"WARPLINT_PTXAS": "/bin/false"}}
    result = analyse(tmp_path / "long.ptx", "--grid=1", "--block=32", **options)
    kernel = result.kernel("long_one")
    assert len(kernel["lines"]) == STEPS
    if counter:
        assert kernel["counters"][counter] == each * STEPS
    if rule:
        (finding,) = result.findings(rule)
        assert 1 + len(finding["also"]) == STEPS

import json

from commands import warpglass


def test_a_listing_on_standard_input(tmp_path):
    result = warpglass("throughput", "-", "--gpu", "GTX 460", stdin="fadd r0, r0, r1\r\n")
    assert "Results per clock  32.0\n" in result.stdout
    assert "0% of issues are pairs" in result.stdout
    assert "\nextra 0-1\n" in result.stdout


def test_a_kernel_file_with_options_as_json(tmp_path):
    (tmp_path / "k.cu").write_text(
        "__global__ void k(double* x, int n) { double y = *x;\n"
        "#pragma unroll STEPS\nfor (int i = 0; i < STEPS * n; i++) y = y * y + 1; *x = y; }"
    )
    result = warpglass("throughput", "k.cu", "-D", "STEPS=4", "--gpu", "rtx4090", "--json", cwd=tmp_path)
    figures = json.loads(result.stdout)
    assert (figures["limiter"], round(figures["clocks_per_trip"])) == ("fp64", 4 * 16)


def test_exit_codes(tmp_path):
    (tmp_path / "a.sass").write_text("SHFL.IDX PT, R0, R0, R1, R2")
    for words, code, message in [
        (["a.sass", "--gpu", "gtx470"], 3, "needs compute capability 3.0"),
        (["gone.sass"], 2, "cannot read gone.sass"),
        (["a.sass", "--warp", "3"], 2, "name one listing"),
    ]:
        result = warpglass("throughput", *words, cwd=tmp_path)
        assert (result.returncode, message in result.stderr) == (code, True), result.stderr

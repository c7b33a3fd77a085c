"""`autopilot fit`, as a user runs it."""

import json

import numpy as np
import pytest

from autopilot.cli import main

SIZES = [2360, 5272, 4592, 1966, 5926, 4944, 4671, 4419, 1630, 3185]
PRICES = [1359, 2576, 2418, 655, 2531, 2454, 2657, 1541, 1057, 1657]
HOUSES = "size,price\n" + "".join(f"{size},{price}\n" for size, price in zip(SIZES, PRICES))
LINE = "size,price\n-1.5,-2\n0.25,1.5\n1000,2001\n1200.5,2402\n"  # price = 1 + 2 size


@pytest.fixture
def fit(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def fit(text, options="--json"):
        (tmp_path / "table.csv").write_bytes(text.encode())
        status = main(["fit", "table.csv", "--target", "price", *options.split()])
        out, err = capsys.readouterr()
        return status, json.loads(out) if "--json" in options else out, err

    return fit


def two_columns():
    a, b = np.random.default_rng(0).uniform(-2, 2, (2, 60))
    return "a,price,b\n" + "".join(
        f"{u},{1 + 2 * u + 3 * u**2 + 4 * v - 5 * v**2},{v}\n" for u, v in zip(a, b)
    )


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", (0.4391065, 179.52147, 84979.943)),
        ("--method descent", (0.4391065, 179.52147, 84979.943)),
        ("--method ridge --ridge 1e-9", (0.4391065, 179.52147, 84979.943)),
        ("--method grid", (0.4, 331.8, 88068.508)),
    ],
)
def test_the_house_prices(fit, options, expected):
    status, result, err = fit(HOUSES, options + " --json")
    assert (status, err, result["verdict"]) == (0, "", "good")
    assert (*result["coefficients"], result["intercept"], result["mse"]) == pytest.approx(expected)


def test_a_ridge_equal_to_the_spread_halves_the_slope(fit):
    result = fit(HOUSES, f"--method ridge --ridge {len(SIZES) * np.var(SIZES)} --degree 1 --json")[1]
    assert result["coefficients"] == pytest.approx([0.4391065 / 2])


@pytest.mark.parametrize("method", ["exact", "descent"])
def test_coefficients_go_by_column_then_by_power(fit, method):
    result = fit(two_columns(), f"--method {method} --json")[1]
    assert result["terms"] == ["a", "a^2", "b", "b^2"]
    assert [result["intercept"], *result["coefficients"]] == pytest.approx([1, 2, 3, 4, -5])
    assert fit(two_columns(), "--feature B --degree 1 --json")[1]["terms"] == ["b"]


def test_the_model_and_the_verdict_in_words(fit):
    out = fit(HOUSES, "")[1]
    assert "price = 179.52" in out and "84979.943" in out and "Degree 1 is a good choice" in out
    assert "Degree 7 overfits" in fit(HOUSES, "--degree 7")[1]
    assert "Degree 1 underfits" in fit(two_columns(), "--degree 1")[1]
    assert "cannot be judged" in fit("size,price\n1,2\n2,3\n", "")[1]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("\ufeff" + LINE.replace("\n", "\r\n"), ""),
        ("sep=;\n" + LINE.replace(",", ";").replace(".", ","), ""),
        (LINE.replace(",", "\t").replace("price", "Price"), ""),
        ("Price\nSold, price, in 2024\n\n" + LINE.replace("\n", ",,\n\n"), ""),
        (LINE.replace("\n", ",No. A1\n"), ""),
        ("sold;size;price\n05.01.2024;0,5;2\n15.02.2024;2;5\n", ""),
        (",size,price\n0,1,3\n1,5,11\n2,2,5\n", ""),
        ('size,price\n"1,000","2,001"\n"1,000,000.5","2,000,002"\n', "--decimal point"),
        ("size;price\n1.000;2.001\n1 200,5;2.402\n", "--decimal comma"),
    ],
)
def test_a_table_as_people_save_it(fit, text, options):
    result = fit(text, options + " --json")[1]
    assert [result["intercept"], *result["coefficients"]] == pytest.approx([1, 2])


@pytest.mark.parametrize(
    ("text", "options", "warning"),
    [
        (LINE.replace("\n", ",town\n"), "", "of numbers: town"),
        (LINE, "--degree 4", "4 rows cannot determine 5 parameters"),
        (HOUSES, "--method descent --no-standardise --steps 9", "has not converged"),
        (HOUSES, "--method grid --grid 0 0.1 10", "edge of the grid"),
    ],
)
def test_a_doubtful_fit_says_so(fit, text, options, warning):
    status, _, err = fit(text, options)
    assert status == 0 and warning in err


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("", "", "empty file"),
        ('size,price,town\n1,2,"\n3,4,"\n5,6,A\n', "", "line 2: a quotation mark is left open"),
        ("size,cost\n1,2\n", "", "line 1 has 'size', 'cost'"),
        ("size,price\n1,2\n", "", "at least two rows"),
        ("price\n1\n2\n", "", "no column of numbers"),
        ("size,size,price\n1,2,3\n4,5,6\n", "", "two columns 'size'"),
        ("size;price\n1.000;2.001\n3;7\n", "", "line 2: '1.000' is ambiguous"),
        ("size,price\n$1,2\n$2,3\n", "", "line 2: '$1' is not a usable number"),
        ("town,size,price\nA,1,2\nB,2,3\nTotal,3,5\n", "", "line 4: 'Total' looks like a summary"),
        (LINE + "n/a,3\n", "", "line 6: 'n/a' is not"),
        (LINE + "3\n", "", "line 6: expected 2 values"),
        (LINE, "--decimal comma", "line 2: '-1.5' is not"),
        (LINE, "--feature age", "no column 'age'"),
        (LINE, "--feature price", "must differ from the target"),
        (LINE, "--degree 0", "from 1 to 20"),
        (LINE, "--rate 1", "--rate is for --method descent"),
        (LINE, "--method descent --rate 5 --degree 1", "diverged"),
        (LINE, "--method ridge --ridge nan", "ridge must be finite"),
        (LINE, "--method grid --degree 3", "combinations"),
        (LINE, "--plot table.csv", "must end in"),
        (LINE, "--plot missing/fit.png", "cannot write the plot"),
    ],
)
def test_bad_input_is_one_line(fit, text, options, cause):
    status, out, err = fit(text, options)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_the_limits_on_size(fit):
    assert "limit of 20 MB" in fit(LINE + " " * (20 << 20), "")[2]
    wide = ",".join(f"c{i}" for i in range(201)) + ",price\n" + ("1," * 201 + "1\n") * 2
    assert "limit of 200 terms" in fit(wide, "")[2]


def test_the_plot_has_the_fit_the_degrees_and_the_descent(fit, tmp_path):
    assert fit(HOUSES, "--method descent --rate 0.2 --plot fit.svg")[0] == 0
    drawn = (tmp_path / "fit.svg").read_text()
    assert all(text in drawn for text in ("mean squared error 84980", "Held-out rows", "Coefficient of size"))
    assert fit(two_columns(), "--plot fit.png")[0] == 0
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")


def test_a_redundant_column_is_left_out(fit):
    text = "C,K,price\n20.01,293.16,1\n20.02,293.17,2.1\n20.03,293.18,2.9\n20.07,293.22,7.2\n20.05,293.2,5\n"
    _, result, err = fit(text)
    assert result["coefficients"] == pytest.approx([102.5, 0])
    assert "determined by earlier terms: K" in err


YEARS, WAVE = 2000.0 + np.arange(30), np.round(10 * np.sin(np.arange(30) / 4), 2)
BY_YEAR = "year,price\n" + "".join(f"{year},{price}\n" for year, price in zip(YEARS, WAVE))


def error_of_printed(text):
    formula = text.split("price = ")[-1].split("Mean squared")[0].replace("^", "**")
    return np.mean((eval(f"({formula})", {"year": YEARS}) - WAVE) ** 2)


def error_of_json(model, x):
    return np.mean((np.polyval([*model["coefficients"][::-1], model["intercept"]], x) - WAVE) ** 2)


@pytest.mark.parametrize("method", ["exact", "descent", "ridge"])
def test_the_reported_model_reproduces_the_fit(fit, method):
    result = fit(BY_YEAR, f"--method {method} --json")[1]
    assert error_of_json(result, YEARS) == pytest.approx(result["mse"], rel=1e-4)
    assert error_of_printed(fit(BY_YEAR, f"--method {method}")[1]) == pytest.approx(result["mse"], rel=1e-4)


def test_a_degree_whose_terms_cancel_is_also_given_centred(fit):
    assert "give --degree 8" in fit(BY_YEAR)[2]
    _, result, err = fit(BY_YEAR, "--degree 8 --json")
    centred, mse = result["centred"], pytest.approx(result["mse"], rel=1e-4)
    assert "use the centred form" in err
    assert error_of_json(centred, YEARS - centred["centre"]) == mse
    assert error_of_printed(fit(BY_YEAR, "--degree 8")[1]) == mse


@pytest.mark.parametrize("label", ["Total (EUR)", ""])
def test_a_row_of_column_sums_is_refused(fit, label):
    named = "name," + HOUSES.replace("\n", "\nA,", len(SIZES))
    status, _, err = fit(f"{named}{label},{sum(SIZES)},{sum(PRICES)}\n", "")
    assert status == 2 and "line 12: this is the total" in err


ROUNDED = "size,price\n1.24,17\n2.50,21\n3.11,35\n4.87,44\n5.06,58\n"  # The sums are 16.78 and 175.


@pytest.mark.parametrize(
    ("last", "is_total"),
    [
        ("16.79,175", True),
        ("16.76,177", True),
        ("17,174", True),
        ("1.7E+01,1.8E+02", True),
        ("16.82,175", False),
        ("17.00,175", False),
        ("16.78,179", False),
    ],
)
@pytest.mark.parametrize("marks", [",.", ";,"])
def test_a_total_may_be_off_by_the_rounding_of_its_cells(fit, last, is_total, marks):
    status, _, err = fit(f"{ROUNDED}{last}\n".translate(str.maketrans(",.", marks)), "--degree 1")
    assert (status, "line 7: this is the total" in err) == (2 * is_total, is_total)


@pytest.mark.parametrize(
    "sizes",
    [(1, 2, 3, 6), (-3, -2, -1, 1, 2, 3, 0), (1, 2, 3, 4, 5, 16), range(-20, 22), [2**i for i in range(11)]],
)
def test_a_sum_by_chance_is_a_sample(fit, sizes):
    assert fit("size,price\n" + "".join(f"{size},{2 * size}\n" for size in sizes))[1]["rows"] == len(sizes)


@pytest.mark.parametrize("label", ["# 3", "#"])
def test_a_full_row_is_not_a_comment(fit, label):
    text = f"name,size,price\nA,1,3\n# sold, at last\n# padded,,\n{label},2,5\nC,4,9\n"
    assert fit(text, "--feature size --json")[1]["rows"] == 3
    assert f"line 6: '{label}' is not" in fit(f"{LINE}{label},7\n", "")[2]


@pytest.mark.parametrize(
    ("options", "refused"),
    [
        ("--target Größe", True),
        ("--target price --feature Größe", True),
        ("--target price", True),
        ("--target price --feature age", False),
    ],
)
def test_a_chosen_name_in_another_encoding(tmp_path, capsys, options, refused):
    (tmp_path / "table.csv").write_bytes("Größe,age,price\n1,5,3\n2,4,5\n4,1,9\n".encode("latin-1"))
    status = main(["fit", str(tmp_path / "table.csv"), *options.split()])
    assert (status, "save it as UTF-8" in capsys.readouterr().err) == (2 * refused, refused)

"""Files without a header or with a long one, LabVIEW's and dSPACE's, and completion."""

import subprocess
from pathlib import Path

import pytest

PROBLEM = """
[model]
states = ["x"]
controls = ["u"]
[dynamics]
x = "u"
[horizon]
dt = 0.5
[units]
x = "m"
"""
ROWS = "0,1000,2\n0.5,2000,-4\n1,0,1\n1.5,500,0\n"
NAMES = ["--names", "t,x [mm],u"]


@pytest.fixture
def score(etude):
    """Of files that are written first. It is 0 for the run of ROWS."""

    def run(*texts, options=(), **more):
        Path("slider.toml").write_text(PROBLEM)
        for i, text in enumerate(texts):
            Path(f"log{i}.txt").write_text(text)
        files = [f"log{i}.txt" for i in range(len(texts))]
        return etude("score", "slider.toml", *files, "--ahead", 0.5, "--json", *options, **more)

    return run


def assert_is_the_run(etude, score, text, options=()):
    assert score(text, options=options).lines[0]["rms"]["x"] == pytest.approx(0, abs=1e-9)
    (run,) = etude.json("simulate", "slider.toml", "--controls", "log0.txt", *options)
    assert (run["steps"], run["end"]["x"]) == (3, pytest.approx(0.5))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (ROWS, NAMES),
        ("Log of the bench, second try\nRate,2,Hz\n" + ROWS, NAMES),
        ("00,2\n" + ROWS, NAMES),
        (ROWS.replace("\n", ",\n"), NAMES),
        ("Zeit,Weg,Kraft\ns,mm,\n" + ROWS, ["--names", "t,x,u"]),
        ("t,pos [mm],u\n" + ROWS, ["--names", ",x,"]),
        (
            ROWS,
            ["--header=0", "--column=t=column1", "--column=x=column2/1000", "--column=u=column3"],
        ),
        (
            'gains;1;2;3;4;"5\n' * 70 + "t,x,u\ns,mm,\nGain,1,1\nf64,f64,f64\n" + ROWS,
            ["--header=71"],
        ),
        ("t,1,2\n" + ROWS, ["--header=1", "--column=x='1'/1000", "--column=u='2'"]),
    ],
)
def test_the_options_say_what_the_file_does_not(etude, score, text, options):
    assert_is_the_run(etude, score, text, options)


def test_each_file_of_a_log_may_have_its_own_names(score):
    files = "0,1\n0.5,2\n1,0\n", "2,0\n-4,0.5\n0,1\n"
    result = score(*files, options=["--join", "--names", "t,x", "--names", "u,t"])
    assert result.lines[0]["rms"]["x"] == pytest.approx(0, abs=1e-9)


def labview(segments, x_columns="One", titles="X_Value\tx\tu\tComment", units="mm\t"):
    text = (
        "LabVIEW Measurement\t\nWriter_Version\t2\nReader_Version\t2\nSeparator\tTab\n"
        f"Decimal_Separator\t.\nMulti_Headings\tYes\nX_Columns\t{x_columns}\nDate\t2024/03/01\n"
        "Time\t09:30:00.25\n***End_of_Header***\t\n"
    )
    for x0, delta, rows in segments:
        text += (
            f"\t\nChannels\t2\t\t\nSamples\t2\t2\t\nY_Unit_Label\t{units}\t\n"
            f"X_Dimension\tTime\tTime\t\nX0\t{x0}\t\nDelta_X\t{delta}\t\n"
            f"***End_of_Header***\t\t\t\n{titles}\n" + rows.replace(",", "\t")
        )
    return text


ONE = labview([("0\t0", "0.5\t0.5", ROWS.replace("-4\n", "-4,a remark\n"))])
HALVES = [("0\t0", "0.5\t0.5", ",1000,2\n,2000,-4\n"), ("1\t1", "0.5\t0.5", ",0,1\n,500,0\n")]
DSPACE = "descriptions,General\n,User,bench\n\n{}"


def section(names, paths, rows, units=""):
    data = "trace_values" + "".join(f",{row}\n" for row in rows.splitlines())
    return f"trace_size,4\ntrace_names,,{names}\nunit,s,{units}\npath,,{paths}\n{data}\n"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (ONE, []),
        (ONE, ["--header=19", "--column=t=X_Value"]),
        (ONE.replace(".", ",").replace("\n", "\r\n"), []),
        (ONE.replace("\t", ",").replace("Tab", "Comma"), []),
        (ONE.replace("\tx\tu", "\tUntitled\tUntitled 1"), ["--names", "t,x,u"]),
        (ONE.replace("\t", ";").replace("\n", "\r"), []),
        (labview(HALVES, "No"), []),
        (
            labview(
                [("0", "1", "0,1000,0,2\n0.5,2000,0.5,-4\n1,0,1,1\n1.5,500,,\n")],
                "Multi",
                "X_Value\tx\tX_Value\tu\tComment",
            ),
            [],
        ),
        (
            labview(
                [("0", "1", "".join(f",{row}\n" for row in ROWS.splitlines()))],
                "No",
                "X_Value\tTime\tx\tu\tComment",
                "\tmm",
            ),
            [],
        ),
        (DSPACE.format(section("x,Out1", "Labels,Model Root/u", ROWS, "mm,")), []),
        (DSPACE.format(section("In1,In1", "Root/a/Gain,Root/b/Gain", ROWS)), NAMES),
        (
            DSPACE.format(
                section("x", "Labels", "0,1\n0.5,2\n1,0\n1.5,0.5")
                + section("u", "Labels", "0,2\n0.25,2\n0.5,-4\n1,1")
            )
            .replace(",", ";")
            .replace(".", ","),
            [],
        ),
    ],
)
def test_labview_and_dspace(etude, score, text, options):
    assert_is_the_run(etude, score, text, options)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (ROWS, [], "--names"),
        (ROWS, ["--names=t,x"], "has 3 columns, but --names gives 2"),
        (ROWS, ["--names=t,x,u,v"], "has 3 columns, but --names gives 4"),
        (ROWS, [*NAMES, *NAMES], "given 2 times"),
        (ROWS, ["--header=9"], "log0.txt:9"),
        (ROWS, ["--header=-1"], "not the number of a line"),
        (ROWS.replace("1000", "1o00"), NAMES, "log0.txt:1: column 'x'"),
        ("n/a" + ROWS[1:], NAMES, "log0.txt:1: column 't'"),
        ("t,x,u\n#REF!" + ROWS[1:], ["--header=1"], "log0.txt:2: column 't'"),
        (ONE.replace("\n1\t0", "\nl\t0"), [], "log0.txt:22"),
        (ONE.replace("2000", "2o00"), [], "log0.txt:21: column 'x'"),
        (labview([("0\t0", "1\t1", ",1000,2\n,2000,-4\n")], "No"), [], "has no column 't'"),
        (DSPACE.format(section("x,u", "a,b", ROWS.replace(",-4", ""))), [], "log0.txt:9"),
    ],
)
def test_what_is_unclear_is_refused(score, text, options, cause):
    assert cause in score(text, options=options, status=2).err


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("etude s", "solve simulate score serve"),
        ("etude record a --na", "--names"),
        ("etude mpc a --method fr", "frozen"),
        ("etude completion z", "zsh"),
        ("etude solve --draw ", ""),
    ],
)
def test_bash_completes(etude, line, offered):
    words = [f"'{word}'" for word in line.split(" ")]
    script = f"""{etude("completion").out}
        COMP_WORDS=({" ".join(words)}) COMP_CWORD={len(words) - 1}
        _etude etude {words[-1]} {words[-2]}; echo "${{COMPREPLY[*]}}" """
    assert subprocess.check_output(["bash", "-c", script], text=True).strip() == offered


def test_fish_completes_and_zsh_reads_its_script(etude):
    script = etude("completion", "fish").out + "complete -C 'etude imitate a b --ends '"
    offered = subprocess.check_output(["fish", "--no-config", "-c", script], text=True)
    assert [line.split("\t")[0] for line in offered.splitlines()] == ["fixed", "free"]
    script = "compdef() { :; }; _arguments() { print -l -- $@; }\n" + etude("completion", "zsh").out
    script += "words=(etude imitate --) CURRENT=3; _etude"
    assert ":(free fixed)\n" in subprocess.check_output(["zsh", "-fc", script], text=True)

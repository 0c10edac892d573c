import json
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from skysieve.cli.main import main
from skysieve.host.detections import Detection, Detections
from skysieve.host.errors import SkySieveError
from skysieve.host.inference.bundle import Bundle
from skysieve.workflows.experiments import BACKBONES
from skysieve.workflows.report import contenders
from skysieve.workflows.report.answer import answer
from skysieve.workflows.report.benches import seeded_bench
from skysieve.workflows.report.comparison import compare
from skysieve.workflows.report.curves import has_levelled_off
from skysieve.workflows.report.entries import Entry, stored_entry
from skysieve.workflows.report.figures import Request, report_figures
from skysieve.workflows.report.findings import Evidence, backbone_findings
from skysieve.workflows.report.gallery import gallery
from skysieve.workflows.report.recorded import read_selftests, read_table
from skysieve.workflows.report.scores import Estimate, score
from skysieve.workflows.report.stored import RESULTS, Stored
from support.runs import made_up_run

SELFTEST = """fullres-lite, 512x512, on pynq-z2 at 125 MHz
fabric:     4,000.0 frames/s, 1,048.58 Mpx/s
            67,591 cycles a frame, against 67,591 in simulation
end to end: 400.0 frames/s, 104.86 Mpx/s
PASS: all 3,768 events of 1,200 frames are identical
"""
RATES = {
    "xcit": {"device": "H100", "mpx_per_s": 150, "batch": 128, "side": 256, "watts": 500},
    "fullres-lite": {"device": "H100", "mpx_per_s": 2400, "batch": 4, "side": 512, "watts": 400},
    "fullres": {"device": "H100", "mpx_per_s": 300, "batch": 32, "side": 512, "watts": 400},
}
LEVEL, RISING = [[25, 0.8], [100, 0.81]], [[25, 0.8], [100, 0.82]]


@pytest.fixture(scope="module")
def bench():
    return seeded_bench("points", 2)


def truth_as_found(bench, least_snr=2):
    return [
        Detections(
            Detection("point", (x1 + x2) / 2, (y1 + y2) / 2, 0.9)
            for x1, y1, x2, y2, snr in truth
            if snr >= least_snr
        )
        for truth in bench.truths
    ]


@pytest.fixture(scope="module")
def seeded(bench, tmp_path_factory):
    """A report with a CPU's poor results for xcit, and a GPU's perfect ones."""
    folder = tmp_path_factory.mktemp("report")
    made_up_run(detections=truth_as_found(bench, 50), digests=bench.digests()).save(
        folder / "results/cpu/x.json.bz2"
    )
    perfect = made_up_run(500, device="H100", detections=truth_as_found(bench), digests=bench.digests())
    perfect.curve = [[31, 0.5], [125, 0.9], [500, 1]]
    perfect.save(folder / "results/a-gpu/x.json.bz2")
    (folder / "results/a-gpu/rates.json").write_text(json.dumps(RATES))
    shutil.copytree(RESULTS / "builds", folder / "results/builds")
    (folder / "selftest.txt").write_text(SELFTEST)
    models = ["--model=fullres-lite", "--model=s3od"]
    inputs = [f"--results={folder / 'results'}", f"--selftest={folder / 'selftest.txt'}"]
    assert main(["report", *models, *inputs, "--frames=2", f"--out={folder}"]) == 0
    return folder


def test_the_figures(seeded):
    figures = json.loads((seeded / "report.json").read_text())
    points = figures["tasks"]["points"]
    lite, xcit, sep = points["models"]
    assert (xcit["device"], xcit["ap"]["value"], xcit["under_trained"]) == ("H100", 1, True)
    assert 0.1 < sep["ap"]["value"] < lite["ap"]["low"] <= lite["ap"]["value"] <= lite["ap"]["high"] < 1
    assert points["duel"]["gap"]["value"] == pytest.approx(1 - lite["ap"]["value"], abs=1e-5)
    (chain,) = points["steps"]
    losses = [chain["forms"][form]["loss"]["value"] for form in ("brevitas", "integer")]
    assert sum(losses) == pytest.approx(chain["total_loss"]["value"], abs=1e-5) and chain["rtl"] is None
    assert figures["bright_star"]["shipped"][0]["ap"] == lite["ap"]
    assert figures["tasks"]["boxes"]["missing"]
    assert figures["board"][0]["fabric_mpx_per_s"] == 1048.58


def test_a_gpus_rates_stand_beside_the_fpgas(seeded):
    figures = json.loads((seeded / "report.json").read_text())
    (build, *_), (lite, xcit) = figures["builds"], figures["gpu_rates"]
    assert (lite["name"], lite["mpx_per_joule"], lite["is_lower_bound"]) == ("fullres-lite", 6, False)
    assert lite["fpga"] == {"board": "pynq-z2", "mpx_per_s": build["mpx_per_s"]}
    assert (xcit["mpx_per_joule"], xcit["is_lower_bound"], xcit["fpga"]) == (0.3, True, None)
    rates = [(row["mpx_per_s"], row["rate_on"]) for row in figures["tasks"]["points"]["models"][:2]]
    assert rates == [(build["mpx_per_s"], "pynq-z2, simulated"), (150, "H100, measured")]


def test_a_damaged_file_of_rates_is_named(tmp_path):
    (tmp_path / "gpu").mkdir()
    (tmp_path / "gpu/rates.json").write_text('{"xcit": {"device": "H100"}}')
    with pytest.raises(SkySieveError, match=r"rates\.json: not a readable file of rates"):
        Stored(tmp_path).gpu_rates()


def test_the_answer_is_three_sentences_from_the_figures(seeded):
    figures = json.loads((seeded / "report.json").read_text())
    points, (_, where, rate) = figures["tasks"]["points"], figures["answer"]
    assert f"loses {points['duel']['gap']['value']:.2g} of AP on points" in where
    assert "the under-trained xcit 1.000" in where
    assert "for fullres-lite (pynq-z2, simulated), against 150 Mpx/s for xcit (H100, measured)." in rate
    points["steps"][0]["total_loss"]["value"] = 0.0123
    points["duel"]["gap"] = {"value": -0.2, "low": -0.3, "high": -0.1}
    what, where, _ = answer([points])
    assert "costs 0.012 of AP (fullres-lite)" in what and "shows no clear loss on points" in where


@pytest.mark.parametrize(
    ("curve", "expected"),
    [
        (LEVEL, True),
        (RISING, False),
        ([[25, 0.8], [100, 0.7]], False),
        ([[25, 0.0], [100, 0.0]], False),
        ([[50, 0.8], [100, 0.8]], False),
        ([[100, 0.8]], False),
        ([], False),
    ],
)
def test_a_model_has_levelled_off_if_four_times_the_budget_changed_little(curve, expected):
    assert has_levelled_off(curve) is expected


@pytest.mark.parametrize(("least_snr", "rival"), [(2, "best"), (5, "rising")])
def test_only_models_that_levelled_off_are_ranked(bench, tmp_path, least_snr, rival):
    """An under-trained model is the FPGA's rival only if it is clearly ahead of all that are ranked."""
    runs = [("rising", RISING, 2), ("second", LEVEL, 20), ("no-curve", [], 2), ("best", LEVEL, least_snr)]
    entries = [
        stored_entry(made_up_run(1000, model=name, curve=curve, detections=truth_as_found(bench, snr)))
        for name, curve, snr in runs
    ]
    entries.append(Entry("board", "fpga", truth_as_found(bench, 10)))
    figures = compare(bench, [], entries, Stored(tmp_path), rtl_frames=0, device=None).figures
    assert figures["ranking"] == ["best", "second"] and figures["duel"]["float"] == rival
    assert [row["name"] for row in figures["models"] if row["under_trained"]] == ["rising", "no-curve"]


def test_the_page_in_a_browser(seeded, browser, tmp_path):
    shutil.copy(seeded / "index.html", tmp_path)
    browser.get((tmp_path / "index.html").as_uri())
    text = browser.find_element("tag name", "body").text
    for words in (
        "Only a large model that has levelled off is ranked",
        "No large model has levelled off here",
        "Measured on a GPU",
        "≥ 150",
        "50% of its recipe",
        "needs the images of NWPU",
        "Measured on a board",
    ):
        assert words in text
    assert text.splitlines()[1:4] == json.loads((seeded / "report.json").read_text())["answer"]
    widths = browser.execute_script("return [...document.images].map(image => image.naturalWidth)")
    assert len(widths) == 6 and min(widths) > 0
    assert len(browser.find_elements("css selector", ".gallery svg")) >= 8
    assert browser.execute_script("return document.body.scrollWidth <= innerWidth")
    assert browser.get_log("browser") == []


def test_a_report_is_not_replaced_unasked(seeded, capsys):
    assert main(["report", f"--out={seeded}"]) == 1
    assert "index.html: already exists" in capsys.readouterr().err


def test_results_from_other_frames_are_refused(bench, tmp_path):
    made_up_run(detections=truth_as_found(bench), digests=bench.digests()[::-1]).save(
        tmp_path / "cpu/x.json.bz2"
    )
    with pytest.raises(SkySieveError, match=r"x\.json\.bz2: these detections are from other frames.*made up"):
        Stored(tmp_path).runs("points", lambda _: bench)


@pytest.mark.parametrize("finds", ["points", "streaks"])
def test_the_committed_backbones_learned_on_todays_frames_at_one_budget_a_device(finds):
    bench = seeded_bench(finds, 4)
    runs = [run for run in Stored(RESULTS).runs(finds, lambda _: bench) if list(run.settings) == ["task"]]
    assert sorted(run.model for run in runs) == sorted(BACKBONES)
    assert len({(run.device, run.budget["share"]) for run in runs}) == len({run.device for run in runs})
    assert all(len(run.curve) == 4 for run in runs if run.device != "CPU")
    for run in runs:
        # Another frame's detections hit only by chance.
        chance = score(bench, run.detections[1:]).ap.value
        assert score(bench, run.detections).ap.value > max(2 * chance, 0.02), run.model


def test_differences_are_paired_over_frames(bench):
    whole, bright = (score(bench, truth_as_found(bench, least)).ap for least in (2, 10))
    shares = [np.mean(truth[truth[:, 4] >= 2, 4] < 10) for truth in bench.truths]
    loss = (whole - bright).figure()
    assert [loss["low"], loss["high"]] == pytest.approx(sorted(shares))
    assert (bright - bright).figure() == {"value": 0, "low": 0, "high": 0}
    assert score(bench.first(1), truth_as_found(bench)).ap.figure() == {"value": 1, "low": None, "high": None}


def judged(value, steps=4000, under_trained=False, samples=None):
    row = {"budget": made_up_run(steps).budget, "device": "H100", "frames": 2, "source": "scenes"}
    return Estimate(value, np.array(samples or [value] * 2)), {**row, "under_trained": under_trained}


def test_findings_compare_only_runs_of_one_budget():
    def verdicts(study):
        keeps_up, _, xcit_is_best, *_ = backbone_findings(Evidence({"points": study}))
        return [
            (row["verdict"], row["figure"] and round(row["figure"]["value"], 3))
            for row in (keeps_up, xcit_is_best)
        ]

    study = {"fullres (paper's head)": judged(0.7), "vit": judged(0.1, steps=10)}
    assert verdicts(study) == [("not tested", None)] * 2
    assert Evidence({"s": study}).finding("", "", "s", ["vit"], list(study))["verdict"] == "not tested"
    study |= {"xcit": judged(0.85), "unet": judged(0.95)}
    assert verdicts(study) == [("disagrees", -0.2), ("disagrees", -0.1)]
    study["unet"] = judged(0.95, under_trained=True)
    assert verdicts(study) == [("disagrees", -0.2), ("not ranked", -0.1)]


@pytest.mark.parametrize(
    ("samples", "verdict"),
    [([1, 2], "agrees"), ([-2, -1], "disagrees"), ([-1, 3], "unclear"), (None, "not tested")],
)
def test_a_verdict_needs_the_whole_interval(samples, verdict):
    estimates = {"b": judged(0)} | ({"a": judged(1, samples=samples)} if samples else {})
    assert Evidence({"study": estimates}).finding("", "", "study", ["a"], ["b"])["verdict"] == verdict


def test_the_gallery_holds_only_what_one_side_lacks(bench):
    everything, some = truth_as_found(bench), truth_as_found(bench)
    missed = some[1].pop()
    some[0].append(Detection("point", -0.4, 511.4, 0.8))
    large, small = gallery(bench, [(Entry("a", "float", everything), 0.5), (Entry("b", "fpga", some), 0.5)])
    assert (large["counts"], small["counts"]) == (Counter(real=1), Counter(false=1))
    assert (large["items"][0]["frame"], large["items"][0]["x"]) == (1, missed.x)


def test_an_rtl_that_differs_is_shown(bench, monkeypatch):
    def faulty(bundle, bench, engine, run=contenders.run_bundle):
        entry = run(bundle, bench, "cpu")
        if engine == "rtl":
            del entry.detections[0][0]
        return entry

    monkeypatch.setattr(contenders, "run_bundle", faulty)
    contender = replace(contenders.Contender.open("fullres"), checkpoints={})
    rtl = contenders.steps(contender, contender.run(bench.first(1), None), bench.first(1), 5)["rtl"]
    assert (rtl["frames"], rtl["tile"], rtl["differing"]) == (1, [128, 128], 1) and rtl["loss"]["value"] > 0


@pytest.fixture
def own(tmp_path):
    folder = tmp_path / "<b>frames"
    main(["simulate", f"--out={folder}", "--count=2", "--width=256", "--height=160"])
    Bundle.load("fullres-lite").save(tmp_path / "mine.sieve")
    return folder


def test_own_frames_with_a_table_from_a_board(own, tmp_path):
    table = tmp_path / "board.csv"
    truth = json.loads((own / "truth.json").read_text())
    rows = [f"/home/xilinx/{e['file']},0,point,{t['x1']},{t['y1']},0.9" for e in truth for t in e["targets"]]
    table.write_text("\ufefffile,frame,kind,x,y,score\r\n" + "\r\n".join(rows), "utf-8")
    assert (
        main(
            [
                "report",
                str(own),
                f"--model={tmp_path / 'mine.sieve'}",
                f"--recorded={table}",
                f"--out={tmp_path}",
            ]
        )
        == 0
    )
    points = json.loads((tmp_path / "report.json").read_text())["tasks"]["points"]
    assert [row["name"] for row in points["models"]] == ["fullres-lite", "board.csv", "sep"]
    assert points["models"][1]["ap"]["value"] == 1 and list(points["steps"][0]["forms"]) == ["integer"]
    assert "frames of &lt;b&gt;frames" in (tmp_path / "index.html").read_text()
    table.write_text("file,frame,kind,x,y,score\nother.fits,0,point,1,1,0.5")
    with pytest.raises(SkySieveError, match=r"frame 0 of other\.fits is not among the frames"):
        report_figures(Request(path=own, models=["fullres-lite"], recorded=[table]))


def test_own_frames_with_no_labels(own, tmp_path):
    (own / "truth.json").rename(own / "notes.json")
    assert main(["report", str(own), "--model=fullres-lite", f"--out={tmp_path}"]) == 0
    points = json.loads((tmp_path / "report.json").read_text())["tasks"]["points"]
    integers, floats = (row["detections"] for row in points["models"])
    only_floats, only_integers = (side["counts"].get("unlabelled", 0) for side in points["gallery"])
    assert not points["labelled"] and floats - only_floats == integers - only_integers > 5


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_table, "file;frame;kind;x;y;score", "needs one column named 'file'; give the comma-separated"),
        (read_table, "file,frame,kind,x,y,score\na,0,point,1,2,95", "line 2: .*score from 0 to 1"),
        (read_table, "file,frame,kind,x,y,score\na,0,point,1,5,2,0,9", "line 2: not a row"),
        (read_table, "file,frame,kind,x,y,score\na,0,streak,1,2,0.5", "line 2: not a row"),
        (read_selftests, SELFTEST.replace("PASS", "FAIL"), "selftest` that passed"),
    ],
)
def test_a_bad_recording_is_named(tmp_path, read, text, message):
    (tmp_path / "file").write_text(text)
    with pytest.raises(SkySieveError, match=message):
        read(tmp_path / "file")


@pytest.mark.full
def test_the_shipped_models_lose_little_to_the_fpga_and_to_a_bright_star():
    figures = report_figures(Request())
    chains = [chain for task in figures["tasks"].values() for chain in task["steps"]]
    assert len(chains) == 4 and len(figures["bright_star"]["shipped"]) == 3
    assert max(chain["total_loss"]["value"] for chain in chains) <= 0.02
    assert max(row["loss"]["value"] for row in figures["bright_star"]["shipped"]) <= 0.01

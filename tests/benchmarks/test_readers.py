from benchmarks.readers import measured, plot
from bidaf import Reader
from preprocess.records import Passage, Question
from tests.helpers import MILL


def test_each_reader_is_a_point_and_its_forms_are_one_line():
    golds = ["Ada Finch", "a stranger"]
    asked = [Passage(MILL, [Question("", "Who built the mill?", (g,))]) for g in golds]
    reader = Reader.load("bundled")
    points = measured({"ours": reader, "ours:int8": reader, "other": reader}, asked)
    assert [point.f1 for point in points.values()] == [50, 50, 50]
    [axes] = plot(points).axes
    assert [(line.get_label(), len(line.get_xdata())) for line in axes.lines] == [
        ("ours", 2),
        ("other", 1),
    ]
